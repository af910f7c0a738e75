package main

import "math"

// A model is the textbook's account of a policy, stepped once a second. Every
// new key counts towards a filter's fill, even a dropped one: it would have set
// no bit anyway, and leaving it out understates the damage.
type model struct {
	workload
	policy     policy
	filters    []modelFilter // the last takes the new keys
	generation int64
}

type modelFilter struct{ bits, keys float64 }

func (f modelFilter) fill(hashes int) float64 { return -math.Expm1(-float64(hashes) * f.keys / f.bits) }
func (f modelFilter) rate(hashes int) float64 { return math.Pow(f.fill(hashes), float64(hashes)) }

func newModel(w workload, p policy) *model {
	bits := float64(w.bits())
	if p == rotating {
		return &model{workload: w, policy: p, filters: []modelFilter{{bits: bits / 2}, {bits: bits / 2}}}
	}
	return &model{workload: w, policy: p, filters: []modelFilter{{bits: bits}}}
}

func (m *model) step(second int) sample {
	active := m.filters[len(m.filters)-1]
	switch {
	case m.policy == scalable && active.keys >= active.bits/m.BitsPerItem*float64(m.LayerThresholdPercent)/100:
		m.filters = append(m.filters, modelFilter{bits: 2 * active.bits})
	case m.policy == rotating && second > 0 && second%m.generationSeconds() == 0:
		m.filters = []modelFilter{active, {bits: active.bits}}
		m.generation++
	}
	fresh := float64(m.CandidatesPerSecond*m.NewKeyPercent) / 100
	repeats := float64(m.CandidatesPerSecond) - fresh
	rate := m.state().EstimatedRate
	m.filters[len(m.filters)-1].keys += fresh

	s := m.state()
	s.ObservedRate = rate
	s.NewKeys = round(fresh)
	if m.policy == verify {
		s.BackendReads = round(repeats + fresh*rate)
	} else {
		s.Dropped = round(fresh * rate)
	}
	if m.policy == rotating {
		forgotten := 1 - (m.filters[0].keys+m.filters[1].keys)/(fresh*float64(second+1))
		s.MissedRepeats = round(repeats * forgotten * (1 - rate))
	}
	return s
}

func (m *model) state() sample {
	s := sample{Layers: len(m.filters), Generation: m.generation}
	var bits, setBits float64
	for _, f := range m.filters {
		bits += f.bits
		setBits += f.bits * f.fill(m.HashFunctions)
		s.EstimatedRate += (1 - s.EstimatedRate) * f.rate(m.HashFunctions)
	}
	s.Fill = setBits / bits
	s.MemoryBytes = round(bits / 8)
	return s
}

func round(x float64) int64 { return int64(math.Round(x)) }
