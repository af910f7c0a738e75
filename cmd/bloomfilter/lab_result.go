package main

import (
	"context"
	"errors"
	"sync/atomic"
)

type policy string

const (
	fixed    policy = "fixed"    // trust one filter
	verify   policy = "verify"   // check its positives against the backend
	scalable policy = "scalable" // add layers
	rotating policy = "rotating" // forget old keys
)

type simulation struct {
	Config      workload  `json:"config"`
	PlannedRate float64   `json:"planned_rate"`
	Policies    []outcome `json:"policies"`
}

// An outcome is one policy's run, in the textbook model and on a real filter.
type outcome struct {
	Policy       policy     `json:"policy"`
	GoCall       string     `json:"go_call"`        // builds the filter that was measured
	PassesRateAt int        `json:"passes_rate_at"` // the second in which its estimated rate passes the planned one, or 0
	Model        totals     `json:"model"`
	Measured     totals     `json:"measured"`
	Timeline     []moment   `json:"timeline"`
	Decisions    []decision `json:"decisions"`
}

type moment struct {
	Second   int    `json:"second"`
	Model    sample `json:"model"`
	Measured sample `json:"measured"`
}

// A sample is the events of one second, and the filter's state at its end.
type sample struct {
	Fill          float64 `json:"fill"`
	EstimatedRate float64 `json:"estimated_rate"`
	ObservedRate  float64 `json:"observed_rate"` // false positives among the second's new keys
	Layers        int     `json:"layers"`
	Generation    int64   `json:"generation"`
	MemoryBytes   int64   `json:"memory_bytes"`
	events
}

type events struct {
	NewKeys       int64   `json:"new_keys"`
	Dropped       int64   `json:"dropped"`        // new keys taken for repeats
	MissedRepeats int64   `json:"missed_repeats"` // repeats taken for new keys
	BackendReads  int64   `json:"backend_reads"`
	VerifySeconds float64 `json:"verify_seconds"` // that those are expected to take
}

type totals struct {
	events
	ObservedRate      float64 `json:"observed_rate"` // false positives among all the new keys
	PeakRate          float64 `json:"peak_rate"`     // observed in one second
	PeakEstimatedRate float64 `json:"peak_estimated_rate"`
	PeakFill          float64 `json:"peak_fill"`
	PeakMemoryBytes   int64   `json:"peak_memory_bytes"`
	PeakLayers        int     `json:"peak_layers"`
	Rotations         int64   `json:"rotations"`
}

func (t *totals) add(s sample) {
	falsePositives := t.ObservedRate*float64(t.NewKeys) + s.ObservedRate*float64(s.NewKeys)
	t.NewKeys += s.NewKeys
	t.ObservedRate = falsePositives / float64(max(1, t.NewKeys))
	t.Dropped += s.Dropped
	t.MissedRepeats += s.MissedRepeats
	t.BackendReads += s.BackendReads
	t.VerifySeconds += s.VerifySeconds
	t.PeakRate = max(t.PeakRate, s.ObservedRate)
	t.PeakEstimatedRate = max(t.PeakEstimatedRate, s.EstimatedRate)
	t.PeakFill = max(t.PeakFill, s.Fill)
	t.PeakMemoryBytes = max(t.PeakMemoryBytes, s.MemoryBytes)
	t.PeakLayers = max(t.PeakLayers, s.Layers)
	t.Rotations = s.Generation
}

var policies = []policy{fixed, verify, scalable, rotating}

// simulate runs every policy, and counts each one's seconds in done. The same
// workload gives the same result.
func simulate(ctx context.Context, w workload, done *atomic.Int64) (simulation, error) {
	outcomes := make([]outcome, len(policies))
	errs := make([]error, len(outcomes))
	inParallel(len(outcomes), func(i int) {
		outcomes[i].Policy = policies[i]
		errs[i] = outcomes[i].run(ctx, w, done)
	})
	return simulation{w, w.plannedRate(), outcomes}, errors.Join(errs...)
}

func (o *outcome) run(ctx context.Context, w workload, done *atomic.Int64) error {
	model := newModel(w, o.Policy)
	replay, err := newReplay(w, o.Policy)
	if err != nil {
		return err
	}
	for second := range w.RunSeconds {
		measured, err := replay.step(ctx, second)
		if err != nil {
			return err
		}
		m := moment{second + 1, model.step(second), measured}
		m.Model.VerifySeconds = w.verifySeconds(m.Model.BackendReads)
		m.Measured.VerifySeconds = w.verifySeconds(measured.BackendReads)
		if o.PassesRateAt == 0 && measured.EstimatedRate > w.plannedRate() {
			o.PassesRateAt = m.Second
		}
		done.Add(1)
		o.Model.add(m.Model)
		o.Measured.add(m.Measured)
		o.Timeline = append(o.Timeline, m)
	}
	o.GoCall = replay.call
	o.Decisions = replay.decisions()
	return nil
}
