//go:build go1.22
// +build go1.22

package main

import (
	"fmt"

	"github.com/bloomfilter/bloomfilter"
)

// A diagnosis says how a snapshot must be read to find keys known to be in it.
type diagnosis struct {
	Count   int     `json:"count"`
	Matches []match `json:"matches"`
	Verdict string  `json:"verdict"`
}

// A match is a funnel under which every key is found.
type match struct {
	Funnel string `json:"funnel"`
	Java   string `json:"java"`
	Loop   string `json:"loop"` // "guava", "legacy", or "unknown" if luck could explain it
}

func diagnose(s snapshot, keys [][]byte, space spaceRule) (*diagnosis, error) {
	d := &diagnosis{Count: len(keys), Matches: []match{}}
	data := s.ToBytes()
	var closest funnel
	var mostFound int
	for _, f := range funnels {
		encoded, ok := encodeAll(f, keys, space)
		if !ok || len(keys) == 0 {
			continue
		}
		loop, err := bloomfilter.DetectLoop(data, encoded)
		if err != nil {
			return nil, err
		}
		if loop == bloomfilter.LoopNeither {
			if found := countFound(s, encoded); found > mostFound {
				closest, mostFound = f, found
			}
			continue
		}
		d.Matches = append(d.Matches, match{f.name, f.java, loop.String()})
		if d.Verdict == "" && loop == bloomfilter.LoopGuava {
			d.Verdict = "Guava's data: query it with -funnel " + f.name
		} else if d.Verdict == "" && loop == bloomfilter.LoopLegacy {
			d.Verdict = "legacy data: query it with -legacy -funnel " + f.name + ", or upgrade it"
		}
	}
	switch {
	case d.Verdict != "":
	case len(d.Matches) > 0 || len(keys) == 0:
		d.Verdict = "too few keys to tell; give more"
	default:
		d.Verdict = "no funnel finds every key: some key was never put, or Java used a custom funnel"
		if mostFound > 0 {
			d.Verdict += fmt.Sprintf(" (%s comes closest, with %d)", closest, mostFound)
		}
	}
	return d, nil
}

// encodeAll reports false if some key does not suit the funnel.
func encodeAll(f funnel, keys [][]byte, space spaceRule) (encoded [][]byte, ok bool) {
	var sink bloomfilter.Sink
	for _, key := range keys {
		start := len(sink.Bytes())
		if _, err := f.encode(key, space, &sink); err != nil {
			return nil, false
		}
		encoded = append(encoded, sink.Bytes()[start:])
	}
	return encoded, true
}

func countFound(s snapshot, keys [][]byte) (found int) {
	for _, key := range keys {
		if s.MightContain(key) {
			found++
		}
	}
	return found
}
