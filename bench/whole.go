package main

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/bloomfilter/bloomfilter"
)

// kept stops the compiler from dropping a result.
var kept struct {
	pointer any
	answer  bool
	number  float64
}

// wholeFilterRows times the operations on a whole filter, against the peer's nearest one.
func wholeFilterRows(s *suite) {
	for _, size := range []int{1000, million} {
		c := cell{size, 0.01, mitz64, shortKind}
		var targets map[string]float64
		if size == million {
			targets = map[string]float64{"Merge and estimate": 1, "Merge": 1.2, "Intersect": 1.2}
		}
		get := sync.OnceValue(c.fill)
		row := func(name string, operations func(peer *bloom.BloomFilter, ours *bloomfilter.BloomFilter) (func(), func())) {
			s.compare(name+", "+c.String(), bitsAndBlooms, targets[name], func() (side, side) {
				peer, ours := operations(get().peer.Copy(), get().ours.Copy())
				return repeated(20*million/size, peer), repeated(20*million/size, ours)
			})
		}
		type (
			P = *bloom.BloomFilter
			F = *bloomfilter.BloomFilter
		)
		row("new", func(P, F) (func(), func()) {
			return func() { kept.pointer = c.peer() }, func() { kept.pointer = c.ours() }
		})
		row("Copy", func(p P, f F) (func(), func()) {
			return func() { kept.pointer = p.Copy() }, func() { kept.pointer = f.Copy() }
		})
		row("UpgradeLegacy against Copy", func(p P, f F) (func(), func()) {
			data := f.ToBytes()
			data[0] = 0
			f = must(bloomfilter.FromLegacyBytes(data))
			return func() { kept.pointer = p.Copy() }, func() { kept.pointer = must(f.UpgradeLegacy()) }
		})
		row("Clear", func(p P, f F) (func(), func()) { return func() { p.ClearAll() }, f.Clear })
		row("Equal", func(p P, f F) (func(), func()) {
			return func() { kept.answer = p.Equal(get().peer) }, func() { kept.answer = f.Equal(get().ours) }
		})
		row("Merge and estimate", func(p P, f F) (func(), func()) {
			return func() { check(p.Merge(get().peer)); kept.number = float64(p.ApproximatedSize()) },
				func() { check(f.Merge(get().ours)); kept.number = float64(f.ApproximateElementCount()) }
		})
		row("Merge", func(p P, f F) (func(), func()) {
			return func() { check(p.Merge(get().peer)) }, func() { check(f.Merge(get().ours)) }
		})
		row("Intersect", func(p P, f F) (func(), func()) {
			return func() { p.BitSet().InPlaceIntersection(get().peer.BitSet()) }, func() { check(f.Intersect(get().ours)) }
		})
		row("Stats and estimates", func(p P, f F) (func(), func()) {
			return func() { kept.number = float64(p.ApproximatedSize()) }, func() { kept.number = f.Stats().EstimatedFPP }
		})
		row("NewView against UnmarshalBinary", func(p P, f F) (func(), func()) {
			theirs, ours := must(p.MarshalBinary()), f.ToBytes()
			return func() { check(new(bloom.BloomFilter).UnmarshalBinary(theirs)) }, func() { kept.pointer = must(bloomfilter.NewView(ours)) }
		})
		row("WriteTo", func(p P, f F) (func(), func()) {
			return func() { must(p.WriteTo(io.Discard)) }, func() { must(f.WriteTo(io.Discard)) }
		})
		row("ReadFrom", func(p P, f F) (func(), func()) {
			theirs, ours := must(p.MarshalBinary()), f.ToBytes()
			return func() { must(new(bloom.BloomFilter).ReadFrom(bytes.NewReader(theirs))) },
				func() { must(bloomfilter.ReadFrom(bytes.NewReader(ours))) }
		})
		row("ToBytes and MarshalBinary", func(p P, f F) (func(), func()) {
			return func() { must(p.MarshalBinary()) }, func() { must(f.MarshalBinary()) }
		})
		row("FromBytes and UnmarshalBinary", func(p P, f F) (func(), func()) {
			theirs, ours := must(p.MarshalBinary()), f.ToBytes()
			return func() { check(new(bloom.BloomFilter).UnmarshalBinary(theirs)) }, func() { must(bloomfilter.FromBytes(ours)) }
		})
		row("JSON round trip", func(p P, f F) (func(), func()) {
			return func() { check(json.Unmarshal(must(json.Marshal(p)), p)) }, func() { check(json.Unmarshal(must(json.Marshal(f)), f)) }
		})
	}
}
