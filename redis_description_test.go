package bloomfilter

// The tests that need a server are in integration/.

import (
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
