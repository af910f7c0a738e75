package integration

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/bloomfilter/bloomfilter"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round of TestRandomCallsAndFaults")
	soak      = flag.Duration("soak", 0, "how long TestRandomCallsAndFaults goes on, after its usual rounds")
)

// Each round draws a layout, a memory policy, and a series of calls and faults, and checks
// every answer against a map. Its seed fixes what is drawn, though not the servers' timing.
func TestRandomCallsAndFaults(t *testing.T) {
	log.SetOutput(io.Discard) // follow logs every fault
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
	const usualRounds, steps = 4, 80
	for _, name := range slices.Sorted(maps.Keys(topologies)) {
		t.Run(name, func(t *testing.T) {
			top := topologies[name](t)
			end := time.Now().Add(*soak / time.Duration(len(topologies)))
			for seed := *firstSeed; !t.Failed() && (seed < *firstSeed+usualRounds || time.Now().Before(end)); seed++ {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					m := newModel(t, top, rand.New(rand.NewPCG(seed, uint64(len(name)))))
					for range steps {
						m.step()
					}
					m.wantRecovery()
				})
			}
		})
	}
}

const (
	modelName   = "model"
	modelRate   = 1e-9
	modelWindow = time.Hour
)

// A model is a filter in Redis, and what each of its handles must know.
type model struct {
	t       *testing.T
	top     *topology
	random  *rand.Rand
	options []bloomfilter.Option
	layout  string
	planned int
	policy  string
	handles []*modelHandle
	history []string

	consumer *consumer
	followed *bloomfilter.BloomFilter

	now       time.Duration
	nextKey   int
	held      map[int]heldKey // which every handle must find
	wasLost   bool            // whether something was, since all handles were opened
	expires   bool            // whether a volatile policy may evict the filter
	evictions int
	backups   map[*server]map[string]string

	mu         sync.Mutex // for the calls of one step
	lossErrors []error
}

type heldKey struct {
	storedAt time.Duration
	addedBy  *bloomfilter.RedisFilter
}

type modelHandle struct {
	client redis.UniversalClient
	filter *bloomfilter.RedisFilter
	owed   map[int]heldKey // keys that may be lost, for which this handle must not say no
}

func newModel(t *testing.T, top *topology, random *rand.Rand) *model {
	m := &model{t: t, top: top, random: random, held: map[int]heldKey{}}
	m.layout = pick(random, slices.Sorted(maps.Keys(layouts))...)
	m.options = layouts[m.layout]
	m.planned = pick(random, 3000, 100_000)
	if m.hasWindow() {
		m.planned = pick(random, 20, 300, 100_000)
	}
	m.policy = pick(random, "noeviction", "volatile-lru", "allkeys-lru")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s for %d keys under %s: %s", m.layout, m.planned, m.policy, strings.Join(m.history, ", "))
		}
	})
	for _, s := range top.primaries() {
		check(t, s.FlushAll(ctx).Err())
	}
	top.configure("maxmemory-policy", m.policy)
	top.configure("maxmemory", "16mb")
	dial := func() redis.UniversalClient {
		client := top.dial(t, random)
		t.Cleanup(func() { client.Close() })
		return client
	}
	for range 3 {
		h := &modelHandle{client: dial()}
		check(t, m.open(h))
		m.handles = append(m.handles, h)
	}
	m.evictions = m.countEvictions()

	m.consumer = &consumer{do: goRedis(dial())}
	check(t, m.consumer.open(ctx))
	m.followed = localFilter(1, nil)
	do := goRedis(dial())
	var following sync.WaitGroup
	following.Go(func() { follow(t.Context(), do, m.followed, 20*time.Millisecond) })
	t.Cleanup(following.Wait)
	return m
}

func (m *model) hasWindow() bool { return m.layout == "window" || m.layout == "both" }

func (m *model) open(h *modelHandle) error {
	f, _, err := bloomfilter.CreateRedisFilter(ctx, goRedis(h.client), modelName, m.planned, modelRate, m.options...)
	if err == nil {
		h.filter = f
		h.owed = map[int]heldKey{}
	}
	return err
}

func (m *model) step() {
	actions := []struct {
		name   string
		weight int
		run    func()
	}{
		{"put", 8, m.put}, {"look up", 8, m.lookUp}, {"race", 5, m.race}, {"reopen", 4, m.reopen}, {"use the guide's programs", 3, m.useGuide},
		{"move the clock", 3, m.moveClock}, {"publish", 1, m.publish}, {"expire", 1, m.expire}, {"fill memory", 2, m.fillMemory},
		{"free memory", 1, m.freeMemory}, {"evict", 4, m.evict}, {"back up", 1, m.backUp}, {"roll back", 1, m.rollBack},
	}
	action := pick(m.random, actions...)
	for m.random.IntN(8) >= action.weight {
		action = pick(m.random, actions...)
	}
	m.history = append(m.history, action.name)
	action.run()

	if count := m.countEvictions(); count != m.evictions && (m.policy == "allkeys-lru" || m.expires) {
		m.lose(func(*modelHandle, heldKey) bool { return true })
	}
	m.evictions = m.countEvictions()
	if len(m.lossErrors) > 0 && !m.wasLost {
		m.t.Errorf("nothing was lost, but: %v", m.lossErrors[0])
	}
	m.lossErrors = nil
	if m.t.Failed() {
		m.t.FailNow()
	}
}

func (m *model) countEvictions() (count int) {
	for _, s := range m.top.servers {
		count += s.infoNumber("evicted_keys")
	}
	return count
}

// lose takes every key for possibly lost. Open handles still owe an answer for those whose loss they can see.
func (m *model) lose(canSee func(*modelHandle, heldKey) bool) {
	for _, h := range m.handles {
		maps.Copy(h.owed, m.held)
		maps.DeleteFunc(h.owed, func(_ int, key heldKey) bool { return !canSee(h, key) })
	}
	clear(m.held)
	m.wasLost = true
}

// loseWrites leaves each handle to notice its own. The guide lists the others as unseen.
func (m *model) loseWrites() {
	m.lose(func(h *modelHandle, key heldKey) bool { return key.addedBy == h.filter })
}

// answered reports whether a call's results count, and notes an error that claims a loss.
func (m *model) answered(err error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, bloomfilter.ErrLost) || errors.Is(err, bloomfilter.ErrRolledBack) {
		m.lossErrors = append(m.lossErrors, err)
	}
	return err == nil || errors.Is(err, bloomfilter.ErrOverCapacity)
}

func (m *model) newKeys(count int) (keys []int) {
	for range count {
		keys = append(keys, m.nextKey)
		m.nextKey++
	}
	return keys
}

// dueKeys are those that a handle must not report as absent.
func (m *model) dueKeys(h *modelHandle) (keys []int) {
	for _, all := range []map[int]heldKey{m.held, h.owed} {
		for key, held := range all {
			if !m.hasWindow() || m.now-held.storedAt < modelWindow-time.Minute {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

func (m *model) put() {
	h := pick(m.random, m.handles...)
	keys := m.newKeys(pick(m.random, 1, 5, 80))
	added := make([]bool, len(keys))
	err := pick(m.random, h.filter.PutBatch, h.filter.PutIfAbsentBatch)(ctx, keys, added)
	if m.answered(err) && err == nil && slices.Contains(added, false) {
		m.t.Error("a new key is called a repeat")
	}
	for i, key := range keys {
		if added[i] {
			m.held[key] = heldKey{m.now, h.filter}
		}
	}
}

func (m *model) lookUp() { m.lookUpIn(pick(m.random, m.handles...)) }

func (m *model) lookUpIn(h *modelHandle) {
	due := m.dueKeys(h)
	found := make([]bool, len(due))
	if m.answered(h.filter.MightContainBatch(ctx, due, found)) && slices.Contains(found, false) {
		m.t.Errorf("key %d is lost with no error", due[slices.Index(found, false)])
	}
	for _, key := range due[:min(3, len(due))] { // which reach only some shards
		if found, err := h.filter.MightContain(ctx, key); m.answered(err) && !found {
			m.t.Errorf("key %d is lost with no error", key)
		}
	}
}

// race has every handle put the same new keys while a fault strikes.
func (m *model) race() {
	f := pick(m.random, append(m.commonFaults(), m.top.faults...)...)
	m.history = append(m.history, f.name)
	keys := m.newKeys(30)
	winners := make([][]*bloomfilter.RedisFilter, len(keys))
	var failed, struck atomic.Bool
	var racers sync.WaitGroup
	defer racers.Wait()
	defer struck.Store(true)
	for _, h := range slices.Concat(m.handles, m.handles) {
		racers.Go(func() {
			for i, key := range keys {
				if !struck.Load() {
					time.Sleep(time.Duration(i) * time.Millisecond) // so that some calls meet each stage of a slow fault
				}
				isNew, err := h.filter.PutIfAbsent(ctx, key)
				if !m.answered(err) || err != nil {
					failed.Store(true)
				}
				m.mu.Lock()
				if isNew {
					winners[i] = append(winners[i], h.filter)
				}
				m.mu.Unlock()
			}
		})
	}
	f.strike(m.t, m.random)
	struck.Store(true)
	racers.Wait()
	for i, won := range winners {
		if len(won) > 1 && !f.losesWrites || len(won) == 0 && !failed.Load() {
			m.t.Errorf("key %d is new to %d calls", keys[i], len(won))
		}
		if len(won) > 0 {
			m.held[keys[i]] = heldKey{m.now, won[0]}
		}
	}
	if f.losesWrites {
		m.loseWrites()
	}
}

func (m *model) commonFaults() []fault {
	onAPrimary := func(command ...any) func(*testing.T, *rand.Rand) {
		return func(t *testing.T, random *rand.Rand) {
			check(t, pick(random, m.top.primaries()...).Do(ctx, command...).Err())
		}
	}
	return []fault{
		{"kill connections", false, onAPrimary("CLIENT", "KILL", "TYPE", "normal")},
		{"flush scripts", false, onAPrimary("SCRIPT", "FLUSH")},
		{"pause", false, onAPrimary("CLIENT", "PAUSE", 30)},
	}
}

// reopen has one handle, or all at once, call CreateRedisFilter.
func (m *model) reopen() {
	if m.random.IntN(2) == 0 {
		m.answered(m.open(pick(m.random, m.handles...)))
		for _, h := range m.handles { // the others must not take a mended part for a full one
			m.lookUpIn(h)
		}
		return
	}
	errs := make([]error, len(m.handles))
	together(len(errs), func(i int) { errs[i] = m.open(m.handles[i]) })
	err := errors.Join(errs...)
	if m.answered(err) {
		m.wasLost = false
	}
}

func (m *model) useGuide() {
	m.consumer.handle(ctx, fmt.Sprint(m.newKeys(1)), func(string) {})
	m.handles[0].client.Set(ctx, "blocklist", localFilter(pick(m.random, 100, severalPieces), nil).ToBytes(), pick(m.random, 0, time.Hour))
}

func (m *model) moveClock() {
	by := pick(m.random, 10*time.Minute, 45*time.Minute, modelWindow, 3*modelWindow)
	m.top.withoutLimit(func() {
		for _, s := range m.top.primaries() {
			s.moveClocks(by)
		}
	})
	m.now += by
}

// publish replaces a plain value, from Go or as Java would.
func (m *model) publish() {
	if m.layout != "plain" {
		return
	}
	h := pick(m.random, m.handles...)
	keys := m.newKeys(20)
	local := must(bloomfilter.NewBloomFilter(m.planned, modelRate))
	must(local.PutBatch(keys))
	var err error
	if m.random.IntN(2) == 0 {
		err = h.filter.Replace(ctx, local)
	} else {
		err = h.client.Set(ctx, modelName, local.ToBytes(), 0).Err()
	}
	clear(m.held)
	for _, h := range m.handles {
		clear(h.owed)
	}
	if m.answered(err) {
		for _, key := range keys {
			m.held[key] = heldKey{}
		}
	}
}

func (m *model) expire() {
	m.expires = true
	m.answered(pick(m.random, m.handles...).filter.Expire(ctx, time.Hour))
}

func (m *model) fillMemory() {
	pick(m.random, m.top.primaries()...).fill(pick(m.random, time.Hour, time.Hour, 0), pick(m.random, 0, 200<<10, 2<<20))
}

func (m *model) freeMemory() {
	for _, s := range m.top.primaries() {
		s.deleteKeys("cache:*")
	}
}

// deleteKeys takes one at a time, as a cluster needs.
func (s *server) deleteKeys(pattern string) {
	pipe := s.Pipeline()
	for _, key := range s.Keys(ctx, pattern).Val() {
		pipe.Del(ctx, key)
	}
	must(pipe.Exec(ctx))
}

// evict deletes one key, of the model's filter or of those in the guide.
func (m *model) evict() {
	s := pick(m.random, m.top.primaries()...)
	pattern := pick(m.random, modelName+"*", modelName+"*[0-9]", "seen*", "blocklist*") // the second is for layers
	keys := slices.Sorted(slices.Values(s.Keys(ctx, pattern).Val()))
	if len(keys) == 0 {
		return
	}
	key := pick(m.random, keys...)
	m.history = append(m.history, key)
	check(m.t, s.Del(ctx, key).Err())
	if strings.HasPrefix(key, modelName) {
		m.lose(func(*modelHandle, heldKey) bool { return true })
	}
}

// filterKeys matches the keys of "model" and of the consumer's "seen".
const filterKeys = "[ms][oe][de]*"

func (m *model) backUp() {
	m.backups = map[*server]map[string]string{}
	for _, s := range m.top.primaries() {
		m.backups[s] = map[string]string{}
		for _, key := range s.Keys(ctx, filterKeys).Val() {
			m.backups[s][key] = s.Dump(ctx, key).Val()
		}
	}
}

// rollBack is a restart of one server from an older file.
func (m *model) rollBack() {
	s := pick(m.random, m.top.primaries()...)
	if m.backups[s] == nil {
		return
	}
	m.top.withoutLimit(func() {
		s.deleteKeys(filterKeys)
		for key, value := range m.backups[s] {
			s.Restore(ctx, key, 0, value) // unless its slot has moved
		}
	})
	m.loseWrites()
}

// wantRecovery stops the faults. The guide's programs must then come right by themselves.
func (m *model) wantRecovery() {
	m.freeMemory()
	m.top.configure("maxmemory", "0")
	processed := 0
	eventually(m.t, "the consumer", func() bool {
		id := fmt.Sprint(m.newKeys(1))
		processed = 0
		first := m.consumer.handle(ctx, id, func(string) { processed++ })
		return errors.Join(first, m.consumer.handle(ctx, id, func(string) { processed++ })) == nil
	})
	if processed != 1 {
		m.t.Errorf("an event that came twice was processed %d times", processed)
	}
	last := localFilter(1000, keyRange(0, 1000))
	eventually(m.t, "the publication", func() bool { return m.handles[0].client.Set(ctx, "blocklist", last.ToBytes(), 0).Err() == nil })
	eventually(m.t, "the follower", func() bool { return m.followed.Equal(last) })
	check(m.t, m.open(m.handles[0]))
}
