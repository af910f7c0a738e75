package bloomfilter

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A script is Lua that the server runs in one atomic step. Every command is a
// script, because a cluster client may send a bare read to a replica that lags.
//
// Each returns a string, which every client and protocol hands over alike. Each
// does no harm if it runs twice.
type script struct {
	source string
	sha    func() string
}

func newScript(body string) *script {
	source := luaStart + body
	return &script{source, sync.OnceValue(func() string { return sha1Hex([]byte(source)) })}
}

// A failed command is sent again after firstPause, and then after twice as long
// each time. That makes about 2.5 seconds in all, or longer if the attempts are slow.
const (
	firstPause  = 5 * time.Millisecond
	maxAttempts = 10

	// Once it has tried for patience, a call makes no more than minAttempts.
	patience    = 5 * time.Second
	minAttempts = 3

	// A cluster client follows MOVED itself, and passes one on only if it has used up
	// its own attempts. Any other client passes on every one.
	maxRedirects = 3
)

// run runs the script on the server that has home, and tries again after an error
// that may pass.
func (s *script) run(ctx context.Context, do RedisDo, home string, keys []string, args ...string) (string, error) {
	start := time.Now()
	redirects := 0
	for attempt := 1; ctx.Err() == nil; attempt++ {
		reply, err := s.runOnce(ctx, do, home, keys, args)
		if err == nil {
			return replyText(reply)
		}
		if ctx.Err() != nil {
			break
		}
		if strings.Contains(err.Error(), "WRONGTYPE") {
			return "", errWrongType
		}
		if strings.Contains(err.Error(), "bit offset is not an integer or out of range") {
			return "", errTooLong // the limit was lowered after the value was made
		}
		if strings.Contains(err.Error(), "MOVED ") {
			redirects++
		}
		if redirects == maxRedirects {
			return "", redisError(fmt.Errorf("%w; the server is part of a cluster, so use a cluster client", err))
		}
		outOfPatience := attempt >= minAttempts && time.Since(start) > patience
		if !mayPass(err) || attempt == maxAttempts || outOfPatience {
			return "", redisError(err)
		}
		pause(ctx, firstPause<<(attempt-1))
	}
	return "", redisError(ctx.Err())
}

func (s *script) runOnce(ctx context.Context, do RedisDo, home string, keys, args []string) (reply any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError{cause}
		}
	}()
	reply, err = do(ctx, evalCommand("EVALSHA", s.sha(), home, keys, args)...)
	if err != nil && strings.Contains(err.Error(), "NOSCRIPT") {
		return do(ctx, evalCommand("EVAL", s.source, home, keys, args)...)
	}
	return reply, err
}

func evalCommand(name, script, home string, keys, args []string) []any {
	command := make([]any, 0, 4+len(keys)+len(args))
	command = append(command, name, script, strconv.Itoa(1+len(keys)), home)
	for _, key := range keys {
		command = append(command, key)
	}
	for _, arg := range args {
		command = append(command, arg)
	}
	return command
}

func replyText(reply any) (string, error) {
	switch reply := reply.(type) {
	case string:
		return reply, nil
	case []byte:
		return string(reply), nil
	}
	return "", errorf(ErrInvalidArgument, "the RedisDo returned a %T for a string reply", reply)
}

// A panicError is a panic in the RedisDo. A shared command runs in a goroutine of
// its own, where a panic would end the process.
type panicError struct{ cause any }

func (e panicError) Error() string { return fmt.Sprintf("the RedisDo panicked: %v", e.cause) }

// errWrongType is for a key that holds a list, say, where the filter has a string.
var errWrongType = errorf(ErrLost, "Redis has a value of another type in one of the filter's keys; DeleteRedisFilter removes it")

// passingReplies are the errors that a server gives only for a while. They are matched
// anywhere in an error's text, since Redis 6 wraps what a script was told in an ERR.
var passingReplies = []string{
	"READONLY ", "LOADING ", "BUSY ", "TRYAGAIN ", "ASK ", "MOVED ", "CLUSTERDOWN ", "MASTERDOWN ",
	"NOREPLICAS ", "UNBLOCKED ", "NOSCRIPT ", "max number of clients",
}

// refusals would only come again. The last two are from a go-redis or redigo client
// that has been closed.
var refusals = []string{
	"ERR ", "OOM ", "NOPERM ", "NOAUTH ", "WRONGPASS ", "CROSSSLOT ", "MISCONF ", "DENIED ",
	"client is closed", "closed pool",
}

// A rueidisReply is an error that rueidis got from the server. Its text lacks the ERR.
type rueidisReply interface {
	error
	IsNoScript() bool
}

// mayPass is true of passingReplies, and of network errors.
func mayPass(err error) bool {
	if _, panicked := errors.AsType[panicError](err); panicked {
		return false
	}
	isInError := func(text string) bool { return strings.Contains(err.Error(), text) }
	if slices.ContainsFunc(passingReplies, isInError) {
		return true
	}
	_, isReply := errors.AsType[rueidisReply](err)
	return !isReply && !slices.ContainsFunc(refusals, isInError)
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

func redisError(err error) error { return fmt.Errorf("bloomfilter: asking Redis: %w", err) }

const tokenSize = 16

// newToken returns tokenSize characters that no other process will choose.
func newToken() string {
	var random [tokenSize / 2]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

func sha1Hex(data []byte) string {
	sum := sha1.Sum(data)
	return hex.EncodeToString(sum[:])
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// parseNumber reads a number from the server. One that is missing counts as 0.
func parseNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// cleanUp runs a script even if the caller has gone. Should that fail, the keys expire.
func cleanUp(ctx context.Context, do RedisDo, home string, s *script, keys []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	s.run(ctx, do, home, keys)
}
