package bloomfilter

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"testing"
	"time"
)

const fuzzLimit = 4 << 10

// accepted reports whether a reader took its input, and checks the error if not.
func accepted(t *testing.T, err error) bool {
	if err != nil && !errors.Is(err, ErrTooLarge) {
		wantError(t, err, ErrInvalidSnapshot)
	}
	return err == nil
}

func wantUsable(t *testing.T, f Filter) {
	for i := range 20 {
		if k := []byte(key(i)); f.MightContain(k) == f.Put(k) || !f.MightContain(k) {
			t.Fatal("Put and MightContain disagree")
		}
	}
}

func addSnapshots(f *testing.F) {
	for name := range schemes {
		f.Add(fixture(f, name+".bin"))
	}
	f.Add(unhex(f, "01ff000000010000000000000000"))
	f.Add(unhex(f, "00017fffffff"))
	f.Add(testdata(f, "long_funnel_v1.bin"))
}

func FuzzFromBytesWithLimit(f *testing.F) {
	addSnapshots(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, read := range readers {
			if filter, err := read(data, fuzzLimit); accepted(t, err) {
				if rest := bytes.TrimPrefix(data, filter.ToBytes()); (len(rest) == 0) != (filter.bits().funnel == nil) || len(rest) == len(data) {
					t.Fatal("the snapshot and any funnel are not the whole input")
				}
				wantUsable(t, filter)
				filter, err = read(filter.ToBytes(), fuzzLimit)
				must(t, err)
				wantKeys(t, filter, 0, 20)
			}
		}
	})
}

func FuzzReadFrom(f *testing.F) {
	addSnapshots(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 {
			return
		}
		filter, err := ReadFromWithLimit(bytes.NewReader(data), fuzzLimit)
		same, bytesErr := FromBytesWithLimit(data, fuzzLimit)
		if accepted(t, err) != accepted(t, bytesErr) {
			t.Fatalf("ReadFrom gives %v, and FromBytes %v", err, bytesErr)
		}
		if err == nil {
			wantBytes(t, marshal(t, filter), marshal(t, same))
		}
		r := bytes.NewReader(data)
		if first, err := ReadNext(r, fuzzLimit); accepted(t, err) {
			wantBytes(t, first.ToBytes(), data[:len(data)-r.Len()])
			wantUsable(t, first)
		}
	})
}

func FuzzUnmarshalText(f *testing.F) {
	f.Add([]byte("AQcAAAABAAAAAAAAAAE="))
	f.Fuzz(func(t *testing.T, text []byte) {
		var filter, again BloomFilter
		if accepted(t, filter.UnmarshalText(text)) {
			wantUsable(t, &filter)
			text, err := filter.MarshalText()
			must(t, err)
			must(t, again.UnmarshalText(text))
			wantBytes(t, again.ToBytes(), filter.ToBytes())
		}
	})
}

func FuzzFromJavaSerialized(f *testing.F) {
	for _, name := range append(append(serializedFixtures, placeFixtures...), "in_company.ser", "two_in_blocks.ser", "two_mixed.ser", "counted.ser", "in_skipped_fields_as_object.ser", "funnel_others.ser", "funnel_texts.ser") {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		filters, err := AllFromJavaSerialized(data, fuzzLimit)
		if _, oneErr := FromJavaSerializedWithLimit(data, fuzzLimit); accepted(t, err) != (len(filters) > 0) || accepted(t, oneErr) != (len(filters) == 1) {
			t.Fatalf("%d filters, with errors %v and %v", len(filters), err, oneErr)
		}
		if runs, err := JavaBlocks(data); accepted(t, err) && len(bytes.Join(runs, nil)) >= len(data) {
			t.Fatal("the runs are larger than the input")
		}
		left := int64(len(data))
		for _, filter := range filters {
			if left -= filter.SerializedSize(); left < 0 {
				t.Fatal("the filters are larger than the input")
			}
			wantUsable(t, filter)
			var again BloomFilter
			if must(t, again.UnmarshalBinary(marshal(t, filter))); !again.Equal(filter) {
				t.Fatal("it does not survive marshalling")
			}
		}
	})
}

func FuzzNewView(f *testing.F) {
	addSnapshots(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		view, err := NewView(data)
		filter, filterErr := FromBytesWithLimit(data, math.MaxInt)
		if accepted(t, err) != accepted(t, filterErr) {
			t.Fatalf("errors %v and %v", err, filterErr)
		}
		for i := 0; i < 20 && err == nil; i++ {
			if view.MightContain(cuckooKey(i)) != filter.MightContain(cuckooKey(i)) || view.Stats() != filter.Stats() {
				t.Fatal("the view and the filter disagree")
			}
		}
	})
}

// fuzzSaved gives a reader each input as it is, and again with its size and
// checksum mended, so that the fuzzer gets past them.
func fuzzSaved(f *testing.F, golden string, empty func(*testing.T, *fakeClock) saveable) {
	f.Add(testdata(f, golden+"_v1.bin"))
	f.Add(testdata(f, golden+"_v2.bin"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, reseal(data)} {
			clock := newClock()
			filter, again := empty(t, clock), empty(t, clock)
			if accepted(t, filter.UnmarshalBinary(data)) {
				must(t, again.UnmarshalBinary(marshal(t, filter)))
				wantBytes(t, marshal(t, again), marshal(t, filter))
				putNumbers(filter, 0, 300)
				clock.advance(time.Hour)
				wantUsable(t, filter)
				must(t, again.UnmarshalBinary(marshal(t, filter)))
				wantKeys(t, again, 0, 20)
			}
		}
	})
}

func FuzzScalableUnmarshal(f *testing.F) {
	fuzzSaved(f, "scalable", func(*testing.T, *fakeClock) saveable { return new(ScalableFilter) })
}

func FuzzRotatingUnmarshal(f *testing.F) {
	fuzzSaved(f, "rotating", func(t *testing.T, c *fakeClock) saveable { return newRotating(t, 1, 0.1, c) })
}

func FuzzCuckooFromBytes(f *testing.F) {
	f.Add([]byte{}, DefaultCuckooSeed)
	f.Add(bytes.Repeat([]byte{1, 0, 0, 0, 0, 2, 3, 4}, 8), uint64(1))
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		if filter, err := CuckooFromBytesWithLimit(data, seed, SipHash, fuzzLimit); accepted(t, err) {
			if len(data) > 0 {
				wantBytes(t, filter.ToBytes(), data)
			}
			wantMultiset(t, filterSet(filter), 40)
		}
	})
}

func FuzzCuckooUnmarshal(f *testing.F) {
	f.Add(testdata(f, goldenCuckoo))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, reseal(data)} {
			if filter := new(CuckooFilter); accepted(t, filter.UnmarshalBinary(data)) {
				wantBytes(t, marshal(t, filter), data)
				wantMultiset(t, filterSet(filter), 40)
			}
		}
	})
}

func FuzzOpenCuckooTable(f *testing.F) {
	for _, width := range widths {
		f.Add(testdata(f, goldenTable(width)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		memory := append([]byte(nil), data...)
		if table, err := OpenCuckooTable(memory); accepted(t, err) {
			wantBytes(t, memory, data)
			if table.Err() == nil {
				wantMultiset(t, tableSet(t, table, memory), 40)
			}
		}
	})
}

func FuzzRedisDescription(f *testing.F) {
	f.Add(string(testdata(f, "redis_description_v1.txt")))
	f.Add(description2)
	f.Add(string(fixture(f, "funnel_long.bin")))
	f.Fuzz(func(t *testing.T, text string) {
		d, err := describes(text)
		if errors.Is(err, ErrInvalidSnapshot) {
			return
		}
		if err != nil {
			wantError(t, err, ErrLost)
			return
		}
		if d.shards > maxShards || d.header.hashes < 1 || d.header.words < 1 || !d.plain() && d.text() != text {
			t.Fatalf("accepted as %v", d)
		}
	})
}

// FuzzRedisState takes a script's account of a shard as far as the bits of a put.
func FuzzRedisState(f *testing.F) {
	f.Add(`id 5 1 1700000000000000 0 r {"creation":"0123456789abcdef","shards":3,"start":1700000000000000,"side":1,` +
		`"current":{"layers":[{"blocked":true,"hashes":8,"words":16}],"capacity":9},"older":{"layers":[{"hashes":7,"words":3}]}} `)
	d, err := describes(description2)
	must(f, err)
	f.Fuzz(func(t *testing.T, reply string) {
		s := newRedisShard(&RedisFilter{description: d}, 0)
		v, whole := s.viewOf(s.expect(), parseDifference(reply))
		if !whole {
			return
		}
		grown, _ := v.layout.withNextLayer(d.growth(v.layout.MaxBytes))
		if _, ok := parseLayout(grown.text()); !ok {
			t.Fatalf("it grows into %s", grown.text())
		}
		if len(v.layers) > 0 {
			if _, offsets := v.bitsOf([]Digest{{1, 2}}); !json.Valid([]byte(offsets)) {
				t.Fatalf("the offsets are %s", offsets)
			}
		}
	})
}

// Whatever a shard's keys hold, planning its repair gives an error or a layout that can be read back.
func FuzzRedisSurvey(f *testing.F) {
	f.Add("1 70 9 020800000008\n32 14 3 010700000001\n\n1700000000000000 -1 0   ")
	f.Add("0 3 0 616263\n\n1700000000000000 5 1 a b " + `{"creation":"0123456789abcdef","shards":1,"start":1,"side":1,"current":{"layers":[{"hashes":7,"words":1}]}}`)
	c, err := planCreation("seen", 100, 0.01, []Option{WithWindow(time.Hour)})
	must(f, err)
	f.Fuzz(func(t *testing.T, reply string) {
		found := parseSurvey(shardKeyGroup("seen", 0), reply)
		r, err := c.planRepair(found, shardLayout{Creation: "0123456789abcdef", Shards: 1})
		if err != nil {
			wantError(t, err, ErrLost)
		} else if _, ok := parseLayout(r.layout.text()); !ok {
			t.Fatalf("the layout is %s", r.layout.text())
		}
	})
}
