package bloomfilter

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// These tests mix every method of a filter, and are meant for the race detector.

const writers, keysPerWriter = 3, 1500

// A storm has writers put keys while each observer runs again and again.
type storm struct {
	acknowledged [writers]atomic.Int32 // how many of each writer's keys have been put
	writing      atomic.Int32
}

func stormKey(writer int, i int32) int64 { return int64(writer)<<32 | int64(i) }

func (s *storm) run(put func(writer int, key int64), observers ...func()) {
	s.writing.Store(writers)
	together(writers+len(observers), func(g int) {
		if g >= writers {
			for again := true; again; again = s.writing.Load() > 0 {
				observers[g-writers]()
			}
			return
		}
		for i := range int32(keysPerWriter) {
			put(g, stormKey(g, i))
			s.acknowledged[g].Store(i + 1)
		}
		s.writing.Add(-1)
	})
}

// holds returns an observer that checks a view of the filter for every key
// acknowledged before the view was taken.
func (s *storm) holds(t *testing.T, view func() (Filter, error)) func() {
	return func() {
		var before [writers]int32
		for w := range before {
			before[w] = s.acknowledged[w].Load()
		}
		f, err := view()
		if err != nil {
			t.Error(err)
			return
		}
		for w, n := range before {
			for i := n - 1; i >= 0; i-- {
				if !f.MightContain(stormKey(w, i)) {
					t.Errorf("lost key %d of writer %d", i, w)
					return
				}
			}
		}
	}
}

func TestEveryBloomFilterMethodAtOnce(t *testing.T) {
	// So sparse that a key is found only if it was put.
	f, empty := newFilter(t, 20*keysPerWriter, 1e-4), newFilter(t, 20*keysPerWriter, 1e-4)
	full := empty.Copy()
	for i := range full.bits().words {
		full.bits().words[i] = ^uint64(0)
	}
	var s storm
	// A snapshot holds no part of a key if its whole keys rebuild it exactly.
	whole := func(take func() (*BloomFilter, error)) func() {
		return s.holds(t, func() (Filter, error) {
			snapshot, err := take()
			rebuilt := empty.Copy()
			for w := 0; w < writers && err == nil; w++ {
				for i := int32(0); snapshot.MightContain(stormKey(w, i)); i++ {
					rebuilt.Put(stormKey(w, i))
				}
			}
			if !rebuilt.Equal(snapshot) {
				t.Error("a snapshot holds part of a key")
			}
			return snapshot, err
		})
	}
	s.run(func(writer int, key int64) {
		if writer == 0 {
			f.PutBatch([]int64{key})
		} else {
			f.Put(key)
		}
	},
		s.holds(t, func() (Filter, error) { return f, nil }),
		whole(func() (*BloomFilter, error) { return FromBytes(f.ToBytes()) }),
		whole(f.UpgradeLegacy),
		s.holds(t, func() (Filter, error) {
			var stream bytes.Buffer
			f.WriteTo(&stream)
			return ReadFrom(&stream)
		}),
		whole(func() (*BloomFilter, error) {
			text, _ := f.MarshalText()
			g := new(BloomFilter)
			return g, g.UnmarshalText(text)
		}),
		whole(func() (*BloomFilter, error) {
			g := empty.Copy()
			return g, g.Merge(f)
		}),
		func() {
			f.Merge(empty)
			f.Intersect(full)
			f.Equal(full)
			f.Stats()
			f.MightContainBatch([]int{1, 2}, make([]bool, 2))
		})
}

func TestReplacingABloomFilterInUse(t *testing.T) {
	f, other := open(t, "mitz64.bin"), open(t, "mitz64.bin")
	snapshots := [][]byte{fixture(t, "mitz32.bin"), fixture(t, "merged.bin")}
	new(storm).run(func(_ int, k int64) {
		f.UnmarshalBinary(snapshots[k%2])
		f.Put(k)
		other.Put(k)
	}, func() {
		if !f.MightContain(key(7)) {
			t.Error("lost a key that both snapshots hold")
		}
		other.MightContain(key(7))
	}, other.Clear, func() { other.Merge(f) }, func() { other.WriteTo(new(bytes.Buffer)) })
}

func TestEveryGrowingFilterMethodAtOnce(t *testing.T) {
	clock := newClock()
	for _, create := range []func() saveable{
		func() saveable { return newScalable(t, 1, 0.001) },
		func() saveable { return newRotating(t, 1, 0.001, clock) },
	} {
		var s storm
		f, restored := create(), create()
		verified, err := NewVerifiedFilter(f, func(context.Context, any) (bool, error) { return true, nil })
		must(t, err)
		s.run(func(writer int, key int64) {
			if key == stormKey(0, keysPerWriter/2) {
				clock.advance(window)
			}
			if writer == 1 {
				f.PutBatch([]int64{key})
			} else {
				verified.Put(key)
			}
		},
			s.holds(t, func() (Filter, error) { return f, nil }),
			s.holds(t, func() (Filter, error) {
				data, _ := f.MarshalBinary()
				return restored, restored.UnmarshalBinary(data)
			}),
			func() {
				restored.Put("a")
				restored.MightContain("a")
				verified.Contains(t.Context(), stormKey(0, 0))
				verified.Counters()
				f.Stats()
				f.MightContainBatch([]int{1, 2}, make([]bool, 2))
				f.(io.WriterTo).WriteTo(io.Discard)
				if r, ok := f.(*RotatingFilter); ok {
					r.PutIfAbsent("b")
				}
			})
	}
}

func TestEveryCuckooFilterMethodAtOnce(t *testing.T) {
	f, restored := newCuckooFilter(t, writers*keysPerWriter), new(CuckooFilter)
	must(t, f.Insert(nil))
	must(t, restored.UnmarshalBinary(marshal(t, f)))
	new(storm).run(func(_ int, key int64) {
		f.Insert(GetBytes(key))
		if restored.Insert(GetBytes(key)); key%2 == 0 {
			f.Delete(GetBytes(key))
		}
	}, func() {
		if !f.MightContain(nil) || !restored.MightContain(nil) {
			t.Error("lost the first key")
		}
	}, func() {
		text, _ := f.MarshalText()
		restored.UnmarshalText(text)
		restored.WriteTo(io.Discard)
		restored.ToBytes()
		_, _, _ = restored.String(), restored.Seed(), restored.BucketCount()
	})
}

// whileWaiting starts a call that must wait for a filter's lock, and runs a step
// under the lock once it does.
func whileWaiting(t *testing.T, mu *sync.Mutex, call func(), before, during func()) {
	mu.Lock()
	before()
	var returned atomic.Bool
	var caller sync.WaitGroup
	caller.Go(func() {
		call()
		returned.Store(true)
	})
	for !someoneWaitsForAMutex() && !returned.Load() {
		runtime.Gosched()
	}
	if returned.Load() {
		t.Error("the call did not wait for the lock")
	}
	during()
	mu.Unlock()
	caller.Wait()
}

// someoneWaitsForAMutex reads the goroutines' states, since synctest cannot wait for that one.
func someoneWaitsForAMutex() bool {
	stacks := make([]byte, 1<<20)
	size := runtime.Stack(stacks, true)
	return bytes.Contains(stacks[:size], []byte("[sync.Mutex.Lock"))
}

func TestBitsThatAreSwappedInStayShared(t *testing.T) {
	f := open(t, "mitz64.bin")
	f.MightContain("a")
	must(t, f.UnmarshalBinary(fixture(t, "mitz32.bin")))
	if !f.bits().isShared() {
		t.Error("after a reload, the next lookup would wait for the lock")
	}
}

func TestAPutFollowsAFilterThatMovesToACopy(t *testing.T) {
	f := newFilter(t, 100, 0.01)
	whileWaiting(t, &f.mu, func() { f.Put("a") }, func() { f.activeSaves++ }, func() { f.clearableBits() })
	if !f.MightContain("a") {
		t.Error("the key went into the words that were left behind")
	}
}

func TestACuckooLookupWaitsForAFingerprintInMotion(t *testing.T) {
	f := newCuckooFilter(t, 100)
	must(t, f.Insert(nil))
	f.MightContain(nil)
	c := f.state()
	move := func(from uint64) func() {
		return func() {
			c.buckets.shared = true
			c.toggleSlot(c.entry(nil), from)
			c.moves.Add(1)
		}
	}
	whileWaiting(t, &f.mu, func() {
		if !f.MightContain(nil) {
			t.Error("lost the key")
		}
	}, move(c.entry(nil).fingerprint), move(0))
}

func TestWritersThatMeetAtTheMutexSetTheBitsOfOne(t *testing.T) {
	for _, words := range []int{1000, cachedWords + 1} {
		want, f := emptyFilter(mitz64, words, 7), emptyFilter(mitz64, words, 7)
		putNumbers(want, 0, 4000)
		whileWaiting(t, &f.mu, func() { putNumbers(f, 0, 1) }, func() {}, func() {})
		together(8, func(g int) { putNumbers(f, 500*g, 500*(g+1)) })
		if !f.Equal(want) || f.Stats() != want.Stats() || f.Put(int64(7)) {
			t.Errorf("%d words: got %v, want %v", words, f, want)
		}
	}
}
