package bloomfilter

import (
	"fmt"
	"strings"
	"testing"
)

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
			key := shardKeyGroup(name, shard).state()
			if !strings.HasPrefix(key, name) || slotOf(key) != slotOf(version1Keys(name, shard, 100)[0]) {
				t.Errorf("shard %d of %s is at %s", shard, name, key)
			}
		}
		if slotOf(plainKeyGroup(name).state()) != slotOf(name) {
			t.Errorf("the state of %s is in another slot", name)
		}
	}
	if got := fmt.Sprint(version1Keys("seen", 2, 3)[1], " ", version1Keys("{app}:seen", 1, 3)[0]); got != "{seen:2}:2/3:a {app}:seen:1:1/3" {
		t.Errorf("version 1 had other keys than %s", got)
	}
}
