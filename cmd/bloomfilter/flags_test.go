package main

import (
	"math/big"
	"strings"
	"testing"
)

func TestCountsMeanWhatTheySay(t *testing.T) {
	for text, want := range map[string]int{"0": 0, "100M": 1e8, "1e8": 1e8, "100_000_000": 1e8, "1.1k": 1100, "2.5E+6": 2500000, "1G": 1e9, "010": 10} {
		if got, err := parseCount(text); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "1,000", "100.000", "1e3k", "0x10", "_1", "1MiB", "inf", "1e30", "1e999"} {
		if got, err := parseCount(text); err == nil {
			t.Errorf("%s: got %d", text, got)
		}
	}
}

func FuzzParseCount(f *testing.F) {
	f.Add("1_000.5k")
	f.Add("25e+3")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseCount(text); err == nil && got > 0 {
			exact, _ := new(big.Rat).SetString(exponents.Replace(strings.ToLower(text)))
			if want, _ := exact.Float64(); want != float64(got) {
				t.Fatalf("got %d, want %v", got, exact)
			}
		}
	})
}
