package integration

import (
	"errors"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomfilter/bloomfilter"
)

// createAtOnce races some calls of CreateRedisFilter, of which exactly one must be told created.
func createAtOnce(t *testing.T, do bloomfilter.RedisDo, options []bloomfilter.Option) []*bloomfilter.RedisFilter {
	t.Helper()
	var creators atomic.Int32
	filters := make([]*bloomfilter.RedisFilter, 6)
	errs := make([]error, len(filters))
	together(len(filters), func(i int) {
		var created bool
		filters[i], created, errs[i] = bloomfilter.CreateRedisFilter(ctx, do, "seen", 300, 1e-9, options...)
		if created {
			creators.Add(1)
		}
	})
	check(t, errors.Join(errs...))
	if creators.Load() != 1 {
		t.Fatalf("%d calls were told created", creators.Load())
	}
	return filters
}

// grownFilter has its planned keys or, with a window, several layers in both generations.
func grownFilter(t *testing.T, s *server, options []bloomfilter.Option) (f *bloomfilter.RedisFilter, keys []string) {
	s.FlushAll(ctx)
	f = create(t, s.connect(), 300, 1e-9, options...)
	keys = keyRange(0, 300)
	if strings.Contains(f.String(), "window=1h") {
		check(t, f.PutBatch(ctx, keyRange(300, 1000), nil))
		s.moveClocks(time.Hour)
		check(t, f.PutBatch(ctx, keyRange(1000, 1400), nil))
		keys = keyRange(0, 1400)
	}
	check(t, f.PutBatch(ctx, keys[:300], nil))
	return f, keys
}

func TestCreateMendsWhicheverKeyIsGoneAndKeepsTheOthers(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		do := s.connect()
		for layout, options := range layouts {
			_, keys := grownFilter(t, s, options)
			whole := s.dump()
			for gone := range whole {
				if layout == "plain" && gone != "seen" {
					continue // a value needs no state
				}
				s.restore(whole)
				old := open(do)
				s.Del(ctx, gone)
				kept := s.contents()
				wantError(t, errorOf(bloomfilter.OpenRedisFilter(ctx, do, "seen")), bloomfilter.ErrLost, "CreateRedisFilter")
				mended := createAtOnce(t, do, options)
				for key, value := range s.contents() {
					if isLayer.MatchString(key) && key != gone && value != kept[key] {
						t.Errorf("%s without %s: %s has changed", layout, gone, key)
					}
				}
				if layout != "plain" && !isLayer.MatchString(gone) {
					wantHeld(t, mended[0], keys)
				}
				wantRolledBack(t, old, layout == "plain")
				for i, f := range mended {
					check(t, f.PutBatch(ctx, keyRange(-i-1, -i), nil))
					wantHeld(t, f, keyRange(-i-1, 0))
				}
			}
		}
	})
}

var isLayer = regexp.MustCompile(`:[ab]\d+$`)

func TestAMendingThatDiesIsFinishedAndLetsNoOldHandleMissAKey(t *testing.T) {
	s := startServer(t, programs[0])
	dying := s.hooked()
	_, keys := grownFilter(t, s, layouts["both"])
	whole := s.dump()
	for at := 0; ; at++ {
		s.restore(whole)
		old := open(s.connect())
		s.Del(ctx, s.Keys(ctx, "*:1:a0").Val()[0], s.Keys(ctx, "*:2:state").Val()[0])
		dying.dieAt(at)
		_, _, err := bloomfilter.CreateRedisFilter(ctx, dying.do, "seen", 300, 1e-9, layouts["both"]...)
		for _, key := range keys[300:340] {
			if found, err := old.MightContain(ctx, key); !found && err == nil {
				t.Fatalf("at command %d, an old handle misses %s", at, key)
			}
		}
		wantHeld(t, create(t, s.connect(), 300, 1e-9, layouts["both"]...), keys[:300])
		if err == nil {
			return
		}
	}
}

func TestMendedPartsKeepTheFiltersExpiryAndCap(t *testing.T) {
	s := startServer(t, programs[0])
	f, _ := grownFilter(t, s, append([]bloomfilter.Option{bloomfilter.WithMaxBytes(777777)}, layouts["both"]...))
	check(t, f.Expire(ctx, time.Hour))
	s.Del(ctx, append(s.Keys(ctx, "*:1:*").Val(), "seen")...)
	createAtOnce(t, s.connect(), layouts["both"])
	for _, key := range s.keys() {
		if left := s.TTL(ctx, key).Val(); left < 59*time.Minute || left > 61*time.Minute {
			t.Errorf("%s expires in %v", key, left)
		}
		if strings.HasSuffix(key, "state") && !strings.Contains(s.HGet(ctx, key, "layout").Val(), "777777") {
			t.Errorf("%s has no cap", key)
		}
	}
}

func TestReplicasThatDeleteAndCreateAtOnceLeaveAFilterThatWorks(t *testing.T) {
	s := startServer(t, programs[0])
	do := s.connect()
	for round := range 30 {
		together(4, func(int) {
			bloomfilter.DeleteRedisFilter(ctx, do, "seen")
			createError(do, 300, layouts["both"]...)
		})
		f := create(t, do, 300, 0.01, layouts["both"]...)
		check(t, f.PutBatch(ctx, keyRange(round, round+20), nil))
		wantHeld(t, open(do), keyRange(round, round+20))
	}
}

func TestTheGuidesConsumerRecoversFromAnEviction(t *testing.T) {
	onEachClient(t, func(t *testing.T, r *rig) {
		r.deliver(r.events, func() { r.server.Del(ctx, r.server.Keys(ctx, "*:a0").Val()...) })
		wantError(t, errors.Join(r.errs...), bloomfilter.ErrLost)
		r.errs = nil
		r.keysWereLost = true
		r.deliver(keyRange(-100, 0), func() {})
		r.wantNoErrors()
	})
}

func TestAPlainValueThatIsEvictedComesBackWithItsExpiry(t *testing.T) {
	s := startServer(t, programs[0])
	wantExpiry := func(after string) {
		for _, key := range s.keys() {
			if left := s.TTL(ctx, key).Val(); left < 59*time.Minute || left > 61*time.Minute {
				t.Errorf("after %s, %s expires in %v", after, key, left)
			}
		}
	}
	check(t, create(t, s.connect(), 300, 1e-9).Expire(ctx, time.Hour))
	s.Del(ctx, "seen")
	createAtOnce(t, s.connect(), nil)
	wantExpiry("mending")

	client := s.hooked()
	f := open(client.do)
	client.before(func(int) error {
		if len(s.Keys(ctx, "*upload:*").Val()) > 0 {
			s.Del(ctx, append(s.Keys(ctx, "*state").Val(), "seen")...)
		}
		return nil
	})
	check(t, f.Replace(ctx, localFilter(100, nil)))
	wantExpiry("an eviction during Replace")
}
