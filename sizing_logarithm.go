package bloomfilter

import "math"

// roundedLog returns the float64 nearest to ln x, on every platform. That is
// what HotSpot's Math.log returns, and what math.Log misses for some inputs.
func roundedLog(x float64) float64 {
	f, exponent := math.Frexp(x)
	if f < math.Sqrt2/2 {
		f, exponent = 2*f, exponent-1
	}
	// ln f = 2(z + z³/3 + z⁵/5 + ...) for z = (f-1)/(f+1), and |z| < 0.18.
	z := wide{f - 1, 0}.over(wide{f, 0}.plus(wide{1, 0}))
	square := z.times(z)
	sum := wide{math.Ln2, 2.3190468138462996e-17}.times(wide{float64(exponent), 0})
	for n := 1.0; n < 45; n += 2 {
		sum = sum.plus(z.over(wide{n / 2, 0}))
		z = z.times(square)
	}
	return sum.high
}

// A wide is the unevaluated sum of two floats, good for about 106 bits
// (Dekker's double-length arithmetic).
type wide struct{ high, low float64 }

func (a wide) plus(b wide) wide {
	sum := a.high + b.high
	part := sum - a.high
	rest := (a.high - (sum - part)) + (b.high - part) + a.low + b.low
	high := sum + rest
	return wide{high, rest - (high - sum)}
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // the conversion forbids fusing
	return wide{product, 0}.plus(wide{math.FMA(a.high, b.high, -product) + a.high*b.low + a.low*b.high, 0})
}

func (a wide) over(b wide) wide {
	quotient := a.high / b.high
	rest := a.plus(b.times(wide{-quotient, 0}))
	return wide{quotient, 0}.plus(wide{rest.high / b.high, 0})
}
