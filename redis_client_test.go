package bloomfilter

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// attemptsAfter counts how often a command is sent, if each attempt takes a time and fails.
func attemptsAfter(t *testing.T, each time.Duration, reply string) (attempts int) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New(reply)
		f := stubbedFilter(func([]any) (any, error) {
			attempts++
			time.Sleep(each)
			return nil, failure
		})
		_, err := f.MightContain(t.Context(), "a")
		wantError(t, err, failure)
	})
	return attempts
}

func TestOnlyErrorsThatMayPassAreTriedAgain(t *testing.T) {
	for reply, want := range map[string]int{
		"READONLY You can't write against a read only replica.":                                               10,
		"ERR Error running script (call to f_0): @user_script:9: -READONLY You can't write against a replica": 10,
		"LOADING Redis is loading the dataset in memory":                                                      10,
		"dial tcp: connection refused":                                                                        10,
		"OOM command not allowed when used memory > 'maxmemory'.":                                             1,
		"ERR max number of clients reached":                                                                   10,
		"ASK 3999 127.0.0.1:6381":                                                                             10,
		"MOVED 3999 127.0.0.1:6381":                                                                           3,
		"redis: client is closed":                                                                             1,
		"ERR unknown command 'EVALSHA'":                                                                       1,
	} {
		if got := attemptsAfter(t, 0, reply); got != want {
			t.Errorf("%d attempts after %q, want %d", got, reply, want)
		}
	}
}

func TestSlowAttemptsAreFewer(t *testing.T) {
	for each, want := range map[time.Duration]int{time.Second: 5, time.Minute: 3} {
		if got := attemptsAfter(t, each, "i/o timeout"); got != want {
			t.Errorf("%d attempts of %v, want %d", got, each, want)
		}
	}
}
