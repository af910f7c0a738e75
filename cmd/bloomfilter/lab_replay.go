package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// A replay feeds the workload's keys to a real filter. A key that is not new
// is any earlier one, with equal chance. Every policy gets the same stream.
type replay struct {
	workload
	stream, latency *rand.Rand
	filter          bloomfilter.Filter
	verified        *bloomfilter.VerifiedFilter // nil unless the policy is verify
	call            string                      // the Go that makes them
	second          int
	next            int64 // the next new key; the backend holds all before it
	samples         [missedRepeat + 1]decision
}

// A verdict is what became of a key.
type verdict int

const (
	acceptedNew verdict = iota
	rejectedRepeat
	droppedNew
	rescuedNew
	missedRepeat
)

func (v verdict) MarshalText() ([]byte, error) {
	return []byte([...]string{"new key accepted", "repeat rejected", "new key dropped", "false positive caught", "repeat let through"}[v]), nil
}

type decision struct {
	Second    int     `json:"second"`
	Key       int64   `json:"key"`
	Verdict   verdict `json:"verdict"`
	Authority string  `json:"authority"` // "filter" or "backend"
	VerifyMs  float64 `json:"verify_ms"` // simulated
}

func newReplay(w workload, p policy) (*replay, error) {
	r := &replay{
		workload: w,
		stream:   rand.New(rand.NewPCG(uint64(w.Seed), 1)),
		latency:  rand.New(rand.NewPCG(uint64(w.Seed), 2)),
	}
	r.next = r.firstKey()
	filter, call, err := r.newFilter(p)
	if err != nil {
		return nil, err
	}
	r.filter = filter
	r.call = "filter, err := bloomfilter." + call
	if p != verify {
		return r, nil
	}
	r.call += "\nverified, err := bloomfilter.NewVerifiedFilter(filter, lookup)"
	r.verified, err = bloomfilter.NewVerifiedFilter(r.filter, func(_ context.Context, key any) (bool, error) {
		return key.(int64) < r.next, nil
	})
	return r, err
}

// newFilter returns a policy's filter, and the call that makes it.
func (r *replay) newFilter(p policy) (f bloomfilter.Filter, call string, err error) {
	keys := r.ExpectedItems
	rate := r.plannedRate()
	switch {
	case p == scalable:
		keys = keys * r.LayerThresholdPercent / 100
		f, err = bloomfilter.NewScalableFilter(keys, rate)
		call = fmt.Sprintf("NewScalableFilter(%d, %v)", keys, rate)
	case p == rotating:
		clock := bloomfilter.WithClock(func() time.Time { return time.Unix(int64(r.second), 0) })
		f, err = bloomfilter.NewRotatingFilter(keys/2, rate, time.Duration(r.generationSeconds())*time.Second, clock)
		call = fmt.Sprintf("NewRotatingFilter(%d, %v, %d*time.Second)", keys/2, rate, r.generationSeconds())
	case r.FalsePositiveRate != 0:
		f, err = bloomfilter.NewBloomFilter(keys, rate)
		call = fmt.Sprintf("NewBloomFilter(%d, %v)", keys, rate)
	default:
		f, err = bloomfilter.NewBloomFilterWithSize(&bloomfilter.Murur128Mitz64{}, r.bits(), r.HashFunctions, bloomfilter.DefaultMaxSerializedSize)
		call = fmt.Sprintf("NewBloomFilterWithSize(&bloomfilter.Murur128Mitz64{}, %d, %d, bloomfilter.DefaultMaxSerializedSize)", r.bits(), r.HashFunctions)
	}
	return f, call, err
}

func (r *replay) nextCandidate() int64 {
	earlier := r.next - r.firstKey()
	if r.stream.IntN(100) >= r.NewKeyPercent && earlier > 0 {
		return r.firstKey() + r.stream.Int64N(earlier)
	}
	return r.next
}

// firstKey keeps keys below 2^53, where JavaScript's numbers are exact.
func (r *replay) firstKey() int64 { return int64(r.Seed) << 21 }

func (r *replay) step(ctx context.Context, second int) (sample, error) {
	r.second = second
	var counts [missedRepeat + 1]int64
	for range r.CandidatesPerSecond {
		key := r.nextCandidate()
		v, err := r.decide(ctx, key)
		if err != nil {
			return sample{}, err
		}
		counts[v]++
		if counts[v] == 1 {
			r.record(key, v)
		}
		if key == r.next {
			r.next++
		}
	}
	stats := r.filter.Stats()
	s := sample{Fill: stats.FillRatio, EstimatedRate: stats.EstimatedFPP, Layers: stats.Layers, Generation: stats.Generation, MemoryBytes: stats.Bytes}
	falsePositives := counts[droppedNew] + counts[rescuedNew]
	s.NewKeys = counts[acceptedNew] + falsePositives
	s.Dropped = counts[droppedNew]
	s.MissedRepeats = counts[missedRepeat]
	s.ObservedRate = float64(falsePositives) / float64(max(1, s.NewKeys))
	if r.verified != nil {
		s.BackendReads = counts[rejectedRepeat] + counts[rescuedNew]
	}
	return s, ctx.Err()
}

func (r *replay) decide(ctx context.Context, key int64) (_ verdict, err error) {
	var boxed any = key
	var seen bool
	if r.verified != nil {
		seen, err = r.verified.Contains(ctx, boxed)
	}
	isNew := key == r.next
	maybeHeld := !r.filter.Put(boxed)
	if r.verified == nil {
		seen = maybeHeld
	}
	switch {
	case seen && isNew:
		return droppedNew, err
	case seen:
		return rejectedRepeat, err
	case !isNew:
		return missedRepeat, err
	case maybeHeld:
		return rescuedNew, err
	}
	return acceptedNew, err
}

// record keeps a key as the latest example of its verdict.
func (r *replay) record(key int64, v verdict) {
	d := decision{Second: r.second + 1, Key: key, Verdict: v, Authority: "filter"}
	if r.verified != nil && v != acceptedNew {
		d.Authority = "backend"
		d.VerifyMs = math.Round(100*r.latencyMs(r.latency.NormFloat64())) / 100
	}
	r.samples[v] = d
}

func (r *replay) decisions() (list []decision) {
	for _, d := range r.samples {
		if d.Second > 0 {
			list = append(list, d)
		}
	}
	return list
}
