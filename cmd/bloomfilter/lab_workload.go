//go:build go1.22
// +build go1.22

package main

import (
	"fmt"
	"strconv"
)

// A workload is the traffic that the lab replays, and the filter planned for it.
type workload struct {
	CandidatesPerSecond   int `json:"candidates_per_second"`
	NewKeyPercent         int `json:"new_key_percent"`
	ExpectedItems         int `json:"expected_items"`
	BitsPerItem           int `json:"bits_per_item"`
	HashFunctions         int `json:"hash_functions"`
	RunSeconds            int `json:"run_seconds"`
	RotateWindowSeconds   int `json:"rotate_window_seconds"`
	LayerThresholdPercent int `json:"layer_threshold_percent"`
	BackendP99Ms          int `json:"backend_p99_ms"`
	Seed                  int `json:"seed"`
}

// A parameter is one field of a workload, for flags, queries and the page's form.
type parameter struct {
	Name, Label       string
	Value             *int
	Default, Min, Max int
}

func (w *workload) parameters() []parameter {
	return []parameter{
		{"candidates_per_second", "Keys a second", &w.CandidatesPerSecond, 8000, 100, 100000},
		{"new_key_percent", "New keys, %", &w.NewKeyPercent, 82, 10, 99},
		{"expected_items", "Keys planned for", &w.ExpectedItems, 250000, 10000, 5000000},
		{"bits_per_item", "Bits for each key", &w.BitsPerItem, 8, 2, 24},
		{"hash_functions", "Hash functions", &w.HashFunctions, 5, 1, 12},
		{"run_seconds", "Run length, s", &w.RunSeconds, 120, 20, 300},
		{"rotate_window_seconds", "Rotation window, s", &w.RotateWindowSeconds, 30, 10, 120},
		{"layer_threshold_percent", "Grow at, % of plan", &w.LayerThresholdPercent, 70, 40, 90},
		{"backend_p99_ms", "Backend p99, ms", &w.BackendP99Ms, 14, 1, 500},
		{"seed", "Seed", &w.Seed, 28411, 1, 2147483647},
	}
}

func defaultWorkload() (w workload) {
	for _, p := range w.parameters() {
		*p.Value = p.Default
	}
	return w
}

func (p parameter) set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < p.Min || n > p.Max {
		return fmt.Errorf("%s must be a whole number from %d to %d", p.Name, p.Min, p.Max)
	}
	*p.Value = n
	return nil
}

func (w workload) bits() int { return w.ExpectedItems * w.BitsPerItem }

// generationSeconds is how often the rotating policy drops its older half.
func (w workload) generationSeconds() int { return w.RotateWindowSeconds / 2 }

// plannedRate is the fixed filter's textbook rate at exactly the planned keys.
// The growing filters are asked to hold it.
func (w workload) plannedRate() float64 {
	return modelFilter{float64(w.bits()), float64(w.ExpectedItems)}.rate(w.HashFunctions)
}
