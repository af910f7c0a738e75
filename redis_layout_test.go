package bloomfilter

// The tests that need a server are in integration/.

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const description2 = "BFRD 2 shards=3 window_us=60000000 hashes=8 words=173 creation=0123456789abcdef stage=ready by=fedcba9876543210"

func describes(text string) (redisDescription, error) {
	return parseDescription("seen", int64(len(text)), text)
}

func TestBothVersionsOfADescriptionAreRead(t *testing.T) {
	c, err := planCreation("seen", 3000, 0.01, []Option{WithShards(3), WithWindow(time.Minute)})
	must(t, err)
	for _, text := range []string{string(testdata(t, "redis_description_v1.txt")), description2} {
		d, err := describes(text)
		must(t, err)
		if d.redisParameters != c.want || d.stage != ready || d.text() != text {
			t.Errorf("got %+v, want %v", d, c.want)
		}
		for n := 0; n < len(text); n++ {
			_, err := describes(text[:n])
			wantError(t, err, ErrLost)
		}
	}
	_, err = describes(strings.Replace(description2, "2", "3", 1))
	wantError(t, err, ErrInvalidSnapshot, "version 3")
}

// The numbers are from the Redis Cluster specification and CLUSTER KEYSLOT's manual.
func TestSlotsAreRedisClusters(t *testing.T) {
	for key, want := range map[string]int{"123456789": 0x31C3, "somekey": 11058, "foo{hash_tag}": 2515, "bar{hash_tag}": 2515} {
		if got := slotOf(key); got != want {
			t.Errorf("%s is in slot %d, want %d", key, got, want)
		}
	}
	if slotOf("foo{}{bar}") == slotOf("bar") || slotOf("foo{{bar}}zap") != slotOf("{bar") {
		t.Error("the wrong part of a key is hashed")
	}
}

func TestEveryKeyStartsWithTheNameAndKeepsItsSlot(t *testing.T) {
	for _, name := range []string{"app:seen", "{app}:seen"} {
		for shard := range 100 {
			key := shardPrefix(name, shard).state()
			if !strings.HasPrefix(key, name) || slotOf(key) != slotOf(version1Keys(name, shard, 100)[0]) {
				t.Errorf("shard %d of %s is at %s", shard, name, key)
			}
		}
		if slotOf(plainPrefix(name).state()) != slotOf(name) {
			t.Errorf("the state of %s is in another slot", name)
		}
	}
	if got := fmt.Sprint(version1Keys("seen", 2, 3)[1], " ", version1Keys("{app}:seen", 1, 3)[0]); got != "{seen:2}:2/3:a {app}:seen:1:1/3" {
		t.Errorf("version 1 had other keys than %s", got)
	}
}

func TestAWindowsPlanCoversWhatWasAskedFor(t *testing.T) {
	for rate := 0.9; rate > 1e-20; rate /= 1.3 {
		for _, keys := range []int{1, 1000, 1e6} {
			c, err := planCreation("seen", keys, rate, []Option{WithWindow(time.Hour)})
			must(t, err)
			if plan := c.want.growth(0); plan.keys < int64(keys) || plan.rate > rate/2 || plan.rate < rate/4.01 {
				t.Errorf("%d keys at %v are planned as %+v", keys, rate, plan)
			}
		}
	}
}
