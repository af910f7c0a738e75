package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bloomfilter/bloomfilter"
)

//go:embed GuavaTimer.java
var guavaTimer []byte

// guavaRows times Guava in one JVM, which does a round whenever it is asked and
// is idle in between.
func guavaRows(s *suite, jar string) {
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)
	keys := slices.Concat(randomKeys(million, shortKey, presentSeed), randomKeys(million, shortKey, absentSeed))
	check(os.WriteFile(filepath.Join(dir, "keys"), bytes.Join(keys, nil), 0o600))
	check(os.WriteFile(filepath.Join(dir, "GuavaTimer.java"), guavaTimer, 0o600))

	java := exec.Command("java", "-Xms3g", "-Xmx3g", "-XX:+AlwaysPreTouch", "-cp", must(filepath.Abs(jar)), "GuavaTimer.java")
	java.Dir, java.Stderr = dir, os.Stderr
	requests, replies := must(java.StdinPipe()), bufio.NewReader(must(java.StdoutPipe()))
	check(java.Start())
	defer java.Wait()
	defer requests.Close()
	guava := func(operation string) side {
		round := func() (ns float64) {
			must(fmt.Fprintln(requests, operation))
			must(fmt.Fscanln(replies, &ns))
			return ns
		}
		for range 5 { // to warm up
			round()
		}
		return round
	}

	guava("put")
	f := standard.fill()
	data, serialized := f.ours.ToBytes(), must(os.ReadFile(filepath.Join(dir, "filter.ser")))
	if !must(bloomfilter.FromJavaSerialized(serialized)).Equal(f.ours) {
		log.Fatal("Guava built a different filter from the same keys")
	}
	var buffer bytes.Buffer
	for _, r := range []struct {
		name, operation string
		target          float64
		ours            side
	}{
		{"put", "put", 3, putSide(million, million, standard.ours, f.present.put)},
		{"live put, two goroutines", "put2", 1.5, livePuts(2, keys[:million], false)},
		{"put, two goroutines", "put2", 1.5, func() float64 {
			f := standard.ours()
			return split(2, keys[:million], func(keys [][]byte) { loops(keys).put(f, 0, len(keys)) })
		}},
		{"hit", "hit", 3, lookupSide(million, million, 1, 1, f.ours, f.present.lookup)},
		{"miss", "miss", 3, lookupSide(million, million, 0, 0.015, f.ours, f.absent.lookup)},
		{"WriteTo", "save", 10, repeated(20, func() { buffer.Reset(); must(f.ours.WriteTo(&buffer)) })},
		{"ToBytes", "save", 10, repeated(20, func() { kept.pointer = f.ours.ToBytes() })},
		{"ReadFrom", "load", 10, repeated(20, func() { must(bloomfilter.ReadFrom(bytes.NewReader(data))) })},
		{"FromBytes", "load", 10, repeated(20, func() { must(bloomfilter.FromBytes(data)) })},
		{"FromJavaSerialized", "deserialize", 0, repeated(20, func() { must(bloomfilter.FromJavaSerialized(serialized)) })},
	} {
		s.compare(r.name+" against Java, "+standard.String(), "Guava", r.target, func() (side, side) { return guava(r.operation), r.ours })
	}

	// Guava reads the large filter from us, since it would take a while to fill.
	for _, large := range []cell{{50 * million, 0.01, mitz64, shortKind}, {50 * million, 0.01, mitz64, batchKind}} {
		get := sync.OnceValue(func() filled {
			f := large.fill()
			check(bloomfilter.WriteFile(filepath.Join(dir, "large"), f.ours))
			return f
		})
		for operation, ours := range map[string]func(f filled) side{
			"put":  func(f filled) side { return putSide(million, million, f.ours.Copy, f.absent.put) },
			"hit":  func(f filled) side { return lookupSide(million, million, 1, 1, f.ours, f.present.lookup) },
			"miss": func(f filled) side { return lookupSide(million, million, 0, 0.015, f.ours, f.absent.lookup) },
		} {
			s.compare(operation+" against Java, "+large.String(), "Guava", 3, func() (side, side) {
				f := get()
				return guava("large " + operation), ours(f)
			})
		}
	}
}
