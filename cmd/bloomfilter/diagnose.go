package main

import (
	"fmt"
	"maps"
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

// A trial counts the keys that one funnel finds, under each loop and under either.
type trial struct {
	funnel
	guava, legacy, either int

	// evidence is enough of the keys for DetectLoop to judge as it would on all
	// of them: the first distinct ones, and the first that each loop misses.
	evidence map[bloomfilter.Digest]bool
}

const enoughEvidence = 1000

// note counts a key, given the number that came before it.
func (t *trial) note(encoded []byte, before int, inGuava, inLegacy bool) {
	firstMiss := !inGuava && t.guava == before || !inLegacy && t.legacy == before
	if firstMiss || len(t.evidence) < enoughEvidence {
		t.evidence[digestOf(encoded)] = true
	}
	if inGuava {
		t.guava++
	}
	if inLegacy {
		t.legacy++
	}
	if inGuava || inLegacy {
		t.either++
	}
}

func digestOf(encoded []byte) bloomfilter.Digest {
	d, _ := bloomfilter.DigestOf(encoded) // which takes any bytes
	return d
}

func (t *trial) found() int { return max(t.guava, t.legacy) }

// beyondLuck reports whether keys that each pass by some chance could hardly all have done so.
func (t *trial) beyondLuck(chance float64) bool {
	return len(t.evidence) > 1 && math.Pow(chance, float64(len(t.evidence))) < 1e-6
}

// loop says which loop to read the snapshot with, once this trial has found every key.
func (t *trial) loop(s *snapshot, rate float64) (bloomfilter.Loop, error) {
	if s.format == writeToFormat {
		return bloomfilter.DetectLoop(s.guava, slices.Collect(maps.Keys(t.evidence)))
	}
	// The legacy library wrote no other format, so only the funnel is in question.
	if t.beyondLuck(rate) {
		return bloomfilter.LoopGuava, nil
	}
	return bloomfilter.LoopUnknown, nil
}

// tryFunnels reads the keys once, in memory that does not depend on their number.
func tryFunnels(s *snapshot, keys keySource) (trials []*trial, count int, err error) {
	inGuava := s.holds
	inLegacy := func([]byte) bool { return false }
	if s.ambiguous() { // and so a valid view
		asGuava, _ := bloomfilter.NewView(s.guava)
		asLegacy, _ := bloomfilter.NewLegacyView(s.guava)
		inGuava = bloomReader(asGuava).holds
		inLegacy = bloomReader(asLegacy).holds
	}
	for _, f := range funnels {
		trials = append(trials, &trial{funnel: f, evidence: map[bloomfilter.Digest]bool{}})
	}
	var sink bloomfilter.Sink
	err = keys(func(key []byte) {
		for _, t := range trials {
			_, encoded, err := t.encode(key, keepSpace, &sink)
			if err == nil { // a header among numbers, say, is just not found
				t.note(encoded, count, inGuava(encoded), inLegacy(encoded))
			}
		}
		count++
	})
	if err != nil {
		return nil, 0, err
	}
	return withoutNeedlessLegacyInt(trials), count, s.unchanged()
}

// withoutNeedlessLegacyInt keeps the legacy library's ints only where they differ from Java's.
func withoutNeedlessLegacyInt(trials []*trial) []*trial {
	legacy := slices.IndexFunc(trials, func(t *trial) bool { return t.name == legacyInt })
	java := slices.IndexFunc(trials, func(t *trial) bool { return t.name == "int" })
	if trials[legacy].either > trials[java].either {
		return trials
	}
	return slices.Delete(trials, legacy, legacy+1)
}

// diagnose tries keys under every funnel. rate is the snapshot's false-positive rate.
func diagnose(s *snapshot, rate float64, keys keySource) (*diagnosis, error) {
	if err := s.checkTakesKeys(); err != nil {
		return nil, err
	}
	trials, count, err := tryFunnels(s, keys)
	if err != nil {
		return nil, err
	}
	d := &diagnosis{Count: count, Matches: []match{}}
	for _, t := range trials {
		if count == 0 || t.found() < count {
			continue
		}
		loop, err := t.loop(s, rate)
		if err != nil {
			return nil, err
		}
		d.addMatch(s, t.funnel, loop)
	}
	switch {
	case d.Verdict != "":
	case len(d.Matches) > 0 || count == 0:
		d.Verdict = "too few keys to tell; give more"
	default:
		d.explainMisses(trials, rate)
	}
	return d, nil
}

// addMatch takes the verdict from the first match that is certain.
func (d *diagnosis) addMatch(s *snapshot, f funnel, loop bloomfilter.Loop) {
	d.Matches = append(d.Matches, match{f.name, f.java, loop.String()})
	switch {
	case d.Verdict != "" || loop == bloomfilter.LoopUnknown:
	case loop == bloomfilter.LoopLegacy:
		d.needsUpgrade = true
		d.Verdict = fmt.Sprintf("legacy data: query it with -legacy -funnel %s, or upgrade it", f.name)
	case s.guava == nil:
		d.Verdict = "this library's data: query it with -funnel " + f.name
	default:
		d.Verdict = "Guava's data: query it with -funnel " + f.name
	}
}

// explainMisses gives the verdict when no funnel finds every key.
func (d *diagnosis) explainMisses(trials []*trial, rate float64) {
	for _, t := range trials {
		if t.either == d.Count && t.beyondLuck(2*rate) {
			d.needsUpgrade = true
			d.Verdict = "both legacy and Guava code wrote to it, so neither finds every key: upgrade it, and query that with -funnel " + t.name
			return
		}
	}
	d.Verdict = "no funnel finds every key: some key was never put, or Java used a custom funnel"
	closest := slices.MaxFunc(trials, func(a, b *trial) int { return a.found() - b.found() })
	byLuck := rate * float64(d.Count)
	if float64(closest.found()) > byLuck+1+5*math.Sqrt(byLuck) {
		d.Verdict += fmt.Sprintf(" (%s comes closest, with %d of %d)", closest.name, closest.found(), d.Count)
	}
}
