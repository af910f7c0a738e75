//go:build go1.22
// +build go1.22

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

func newReplay(w workload, p policy) (r *replay, err error) {
	r = &replay{workload: w, stream: rand.New(rand.NewPCG(uint64(w.Seed), 1)), latency: rand.New(rand.NewPCG(uint64(w.Seed), 2))}
	r.next = r.firstKey()
	clock := bloomfilter.WithClock(func() time.Time { return time.Unix(int64(r.second), 0) })
	switch keys, rate := w.ExpectedItems, w.plannedRate(); {
	case p == scalable:
		keys = keys * w.LayerThresholdPercent / 100
		r.filter, err = bloomfilter.NewScalableFilter(keys, rate)
		r.call = fmt.Sprintf("NewScalableFilter(%d, %v)", keys, rate)
	case p == rotating:
		r.filter, err = bloomfilter.NewRotatingFilter(keys/2, rate, time.Duration(w.generationSeconds())*time.Second, clock)
		r.call = fmt.Sprintf("NewRotatingFilter(%d, %v, %d*time.Second)", keys/2, rate, w.generationSeconds())
	case w.FalsePositiveRate != 0:
		r.filter, err = bloomfilter.NewBloomFilter(keys, rate)
		r.call = fmt.Sprintf("NewBloomFilter(%d, %v)", keys, rate)
	default:
		r.filter, err = bloomfilter.NewBloomFilterWithSize(&bloomfilter.Murur128Mitz64{}, w.bits(), w.HashFunctions, bloomfilter.DefaultMaxSerializedSize)
		r.call = fmt.Sprintf("NewBloomFilterWithSize(&bloomfilter.Murur128Mitz64{}, %d, %d, bloomfilter.DefaultMaxSerializedSize)", w.bits(), w.HashFunctions)
	}
	r.call = "filter, err := bloomfilter." + r.call
	if p == verify && err == nil {
		r.call += "\nverified, err := bloomfilter.NewVerifiedFilter(filter, lookup)"
		r.verified, err = bloomfilter.NewVerifiedFilter(r.filter, func(_ context.Context, key any) (bool, error) {
			return key.(int64) < r.next, nil
		})
	}
	return r, err
}

// firstKey keeps keys below 2^53, where JavaScript's numbers are exact.
func (r *replay) firstKey() int64 { return int64(r.Seed) << 21 }

func (r *replay) step(ctx context.Context, second int) (s sample, err error) {
	r.second = second
	var counts [missedRepeat + 1]int64
	for range r.CandidatesPerSecond {
		key, first := r.next, r.firstKey()
		if r.stream.IntN(100) >= r.NewKeyPercent && key > first {
			key = first + r.stream.Int64N(key-first)
		}
		v, err := r.decide(ctx, key)
		if err != nil {
			return s, err
		}
		if counts[v]++; counts[v] == 1 {
			r.record(key, v)
		}
		if key == r.next {
			r.next++
		}
	}
	stats := r.filter.Stats()
	s = sample{Fill: stats.FillRatio, EstimatedRate: stats.EstimatedFPP, Layers: stats.Layers, Generation: stats.Generation, MemoryBytes: stats.Bytes}
	falsePositives := counts[droppedNew] + counts[rescuedNew]
	s.NewKeys, s.Dropped, s.MissedRepeats = counts[acceptedNew]+falsePositives, counts[droppedNew], counts[missedRepeat]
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
	isNew, maybeHeld := key == r.next, !r.filter.Put(boxed)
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
		d.Authority, d.VerifyMs = "backend", math.Round(100*r.latencyMs(r.latency.NormFloat64()))/100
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
