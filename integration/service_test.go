package integration

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"uuid"

	"github.com/bloomfilter/bloomfilter"
)

type UserID int64

type service struct {
	Users    *bloomfilter.BloomFilter
	Sessions *bloomfilter.Typed[[16]byte]
}

func TestAServiceWithItsOwnKeyTypesLosesNothing(t *testing.T) {
	running := service{
		must(bloomfilter.FromBytes(fixture("funnel_long.bin"))),
		bloomfilter.NewTyped(must(bloomfilter.FromBytes(fixture("funnel_uuid.bin"))), bloomfilter.UUIDFunnel),
	}
	restored := service{Sessions: bloomfilter.NewTyped(new(bloomfilter.BloomFilter), bloomfilter.UUIDFunnel)}
	check(t, json.Unmarshal(must(json.Marshal(running)), &restored))
	for i, text := range strings.Fields(string(fixture("uuids.tsv")))[1:] {
		if !restored.Users.MightContain(UserID(i-50)) || !restored.Sessions.MightContain(uuid.MustParse(text)) {
			t.Fatalf("lost key %d", i)
		}
	}
	name := filepath.Join(t.TempDir(), "sessions.bf")
	if check(t, bloomfilter.WriteFile(name, restored.Sessions)); !bytes.Equal(must(os.ReadFile(name)), fixture("funnel_uuid.bin")) {
		t.Error("the file is not what Guava wrote")
	}
}
