//go:build go1.22
// +build go1.22

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bloomfilter/bloomfilter"
)

// A diagnosis says how a snapshot must be read to find keys known to be in it.
type diagnosis struct {
	Count   int     `json:"count"`
	Matches []match `json:"matches"`
	Verdict string  `json:"verdict"`

	needsUpgrade bool
}

// A match is a funnel under which every key is found.
type match struct {
	Funnel string `json:"funnel"`
	Java   string `json:"java"`
	Loop   string `json:"loop"` // "guava", "legacy", or "unknown" if luck could explain it
}

// A trial counts the keys that one funnel finds.
type trial struct {
	funnel
	guava, legacy, either int
	distinct              map[bloomfilter.Digest]bool // the first of those found
}

const (
	enoughDistinct = 1000
	unlikely       = 1e-6
)

// beyondLuck reports whether keys that each pass by some chance could hardly all
// have done so, under any of the funnels. One key never shows that.
func (t *trial) beyondLuck(chance float64) bool {
	return len(t.distinct) > 1 && math.Pow(chance, float64(len(t.distinct)))*float64(len(funnels)) < unlikely
}

func (t *trial) found() int { return max(t.guava, t.legacy) }

// try reads the keys once, and keeps none.
func try(s *snapshot, keys keySource, space spaceRule) (trials []*trial, count int, err error) {
	guava, legacy := s.holds, func([]byte) bool { return false }
	if s.ambiguous() { // and so a valid view
		asGuava, _ := bloomfilter.NewView(s.guava)
		asLegacy, _ := bloomfilter.NewLegacyView(s.guava)
		guava, legacy = ofView(asGuava).holds, ofView(asLegacy).holds
	}
	for _, f := range funnels {
		trials = append(trials, &trial{funnel: f, distinct: map[bloomfilter.Digest]bool{}})
	}
	var sink bloomfilter.Sink
	err = keys(func(key []byte) error {
		key, _, err := funnels[0].encode(key, space, &sink)
		if err != nil {
			return err
		}
		count++
		for _, t := range trials {
			_, encoded, err := t.encode(key, space, &sink)
			if err != nil { // such as a header among numbers
				continue
			}
			inGuava, inLegacy := guava(encoded), legacy(encoded)
			t.guava, t.legacy, t.either = t.guava+one(inGuava), t.legacy+one(inLegacy), t.either+one(inGuava || inLegacy)
			if (inGuava || inLegacy) && len(t.distinct) < enoughDistinct {
				d, _ := bloomfilter.DigestOf(encoded)
				t.distinct[d] = true
			}
		}
		return nil
	})
	// The legacy library's ints are worth naming only where they differ from Java's.
	named := func(name string) int { return slices.IndexFunc(trials, func(t *trial) bool { return t.name == name }) }
	if old := named(legacyInt); trials[old].either <= trials[named("int")].either {
		trials = slices.Delete(trials, old, old+1)
	}
	return trials, count, cmp.Or(err, s.unchanged())
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

func diagnose(s *snapshot, stats bloomfilter.Stats, keys keySource, space spaceRule) (*diagnosis, error) {
	if err := s.checkTakesKeys(); err != nil {
		return nil, err
	}
	trials, count, err := try(s, keys, space)
	if err != nil {
		return nil, err
	}
	d := &diagnosis{Count: count, Matches: []match{}}
	conclude := func(needsUpgrade bool, format string, args ...any) {
		if d.Verdict == "" {
			d.needsUpgrade, d.Verdict = needsUpgrade, fmt.Sprintf(format, args...)
		}
	}
	for _, t := range trials {
		if count == 0 || t.found() < count {
			continue
		}
		loop := bloomfilter.LoopUnknown
		switch {
		case !t.beyondLuck(stats.EstimatedFPP):
		case t.guava < count:
			loop = bloomfilter.LoopLegacy
			conclude(true, "legacy data: query it with -legacy -funnel %s, or upgrade it", t.name)
		// Both loops find every key of upgraded data, but also a few keys of any:
		// each needs only one bit that the other does not.
		case t.legacy < count || t.beyondLuck(stats.FillRatio):
			loop = bloomfilter.LoopGuava
			whose := "Guava's"
			if s.guava == nil {
				whose = "this library's"
			}
			conclude(false, "%s data: query it with -funnel %s", whose, t.name)
		}
		d.Matches = append(d.Matches, match{t.name, t.java, loop.String()})
	}
	if len(d.Matches) > 0 || count == 0 {
		conclude(false, "too few keys to tell; give more")
	}
	for _, t := range trials {
		if t.either == count && t.beyondLuck(2*stats.EstimatedFPP) {
			conclude(true, "both legacy and Guava code wrote to it, so neither finds every key: upgrade it, and query that with -funnel %s", t.name)
		}
	}
	const lost = "no funnel finds every key: some key was never put, or Java used a custom funnel"
	closest := slices.MaxFunc(trials, func(a, b *trial) int { return a.found() - b.found() })
	if luck := stats.EstimatedFPP * float64(count); float64(closest.found()) > luck+1+5*math.Sqrt(luck) {
		conclude(false, "%s (%s comes closest, with %d of %d)", lost, closest.name, closest.found(), count)
	}
	conclude(false, "%s", lost)
	return d, nil
}
