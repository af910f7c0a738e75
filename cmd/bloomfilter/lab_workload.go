package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bloomfilter/bloomfilter"
)

// A workload is the traffic that the lab replays, and the filter planned for it.
type workload struct {
	CandidatesPerSecond   int     `json:"candidates_per_second"`
	NewKeyPercent         int     `json:"new_key_percent"`
	ExpectedItems         int     `json:"expected_items"`
	FalsePositiveRate     float64 `json:"false_positive_rate,omitempty"` // if given, the next two follow from it
	BitsPerItem           float64 `json:"bits_per_item"`
	HashFunctions         int     `json:"hash_functions"`
	RunSeconds            int     `json:"run_seconds"`
	RotateWindowSeconds   int     `json:"rotate_window_seconds"`
	LayerThresholdPercent int     `json:"layer_threshold_percent"`
	BackendP99Ms          int     `json:"backend_p99_ms"`
	Seed                  int     `json:"seed"`
}

var defaultWorkload = workload{
	CandidatesPerSecond: 8000, NewKeyPercent: 82, ExpectedItems: 250000, BitsPerItem: 8, HashFunctions: 5,
	RunSeconds: 120, RotateWindowSeconds: 30, LayerThresholdPercent: 70, BackendP99Ms: 14, Seed: 28411,
}

// A parameter is one field of a workload, for flags, queries and the page's form.
type parameter struct {
	Name, Label string
	Min, Max    float64
	Whole       *int
	Real        *float64 // if it is not whole
}

func (w *workload) parameters() []parameter {
	return []parameter{
		{"expected_items", "Keys planned for", 10000, 5000000, &w.ExpectedItems, nil},
		{"false_positive_rate", "False positives (0.01 is 1%)", 1e-9, 0.3, nil, &w.FalsePositiveRate},
		{"bits_per_item", "Bits for each key", 2, 48, nil, &w.BitsPerItem},
		{"hash_functions", "Hash functions", 1, 30, &w.HashFunctions, nil},
		{"candidates_per_second", "Keys a second", 100, 100000, &w.CandidatesPerSecond, nil},
		{"new_key_percent", "New keys, %", 10, 99, &w.NewKeyPercent, nil},
		{"run_seconds", "Run length, s", 20, 300, &w.RunSeconds, nil},
		{"rotate_window_seconds", "Forget within, s", 10, 120, &w.RotateWindowSeconds, nil},
		{"layer_threshold_percent", "Grow at, % of plan", 40, 90, &w.LayerThresholdPercent, nil},
		{"backend_p99_ms", "Backend p99, ms", 1, 500, &w.BackendP99Ms, nil},
		{"seed", "Seed", 1, 2147483647, &w.Seed, nil},
	}
}

// Text is the value, or nothing for a rate that was not given.
func (p parameter) Text() string {
	switch {
	case p.Whole != nil:
		return strconv.Itoa(*p.Whole)
	case *p.Real == 0:
		return ""
	}
	return fmt.Sprint(*p.Real)
}

// Range completes "must be".
func (p parameter) Range() string {
	if p.Whole != nil {
		return fmt.Sprintf("a whole number from %.0f to %.0f", p.Min, p.Max)
	}
	return fmt.Sprintf("a number from %v to %v", p.Min, p.Max)
}

func (p parameter) set(text string) (err error) {
	var n float64
	if p.Whole != nil {
		*p.Whole, err = parseCount(text)
		n = float64(*p.Whole)
	} else {
		*p.Real, err = strconv.ParseFloat(text, 64)
		n = *p.Real
	}
	if err != nil || !(n >= p.Min && n <= p.Max) {
		return fmt.Errorf("%s must be %s", p.Name, p.Range())
	}
	return nil
}

// with returns the workload with some parameters changed.
func (w workload) with(texts map[string]string) (workload, error) {
	parameters := w.parameters()
	for name, text := range texts {
		i := slices.IndexFunc(parameters, func(p parameter) bool { return p.Name == name })
		if i < 0 {
			return w, fmt.Errorf("unknown parameter %.50q", name)
		}
		if err := parameters[i].set(text); err != nil {
			return w, err
		}
	}
	if texts["bits_per_item"] != "" || texts["hash_functions"] != "" {
		if texts["false_positive_rate"] != "" {
			return w, errors.New("give false_positive_rate, or bits_per_item and hash_functions, but not both")
		}
		w.FalsePositiveRate = 0
	}
	if w.FalsePositiveRate == 0 {
		return w, nil
	}
	full, err := bloomfilter.Estimate(w.ExpectedItems, w.FalsePositiveRate)
	w.BitsPerItem = math.Round(100*float64(full.Bits)/float64(w.ExpectedItems)) / 100
	w.HashFunctions = full.HashFunctions
	return w, err
}

func (w workload) bits() int64 { return round(float64(w.ExpectedItems) * w.BitsPerItem) }

// generationSeconds is how often the rotating policy drops its older half.
func (w workload) generationSeconds() int { return w.RotateWindowSeconds / 2 }

// plannedRate is the requested one, or else the fixed filter's textbook rate at
// exactly the planned keys, to three digits. The growing filters are asked to hold it.
func (w workload) plannedRate() float64 {
	if w.FalsePositiveRate != 0 {
		return w.FalsePositiveRate
	}
	atPlan := modelFilter{float64(w.bits()), float64(w.ExpectedItems)}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", atPlan.rate(w.HashFunctions)), 64)
	return min(rounded, 0.999) // no filter can be asked for 1
}

// Verification times are log-normal, with the workload's 99th percentile.
const sigma, z99 = 0.5, 2.326

// latencyMs returns the time of a read that is z deviations from the median.
func (w workload) latencyMs(z float64) float64 {
	return float64(w.BackendP99Ms) * math.Exp(sigma*(z-z99))
}

// verifySeconds is the time that some reads are expected to take, one after another.
func (w workload) verifySeconds(reads int64) float64 {
	return float64(reads) * w.latencyMs(sigma/2) / 1000
}
