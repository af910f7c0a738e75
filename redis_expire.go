package bloomfilter

import (
	"context"
	"time"
)

// Expire makes Redis delete the whole filter after a positive time, with any keys
// that the filter makes until then. A later call sets a new time. After an error
// some shards may have the new time and some the old, so call it again.
func (f *RedisFilter) Expire(ctx context.Context, after time.Duration) error {
	if f.shards == nil {
		return ErrUninitialized
	}
	if after <= 0 {
		return errorf(ErrInvalidArgument, "the time to expiry is %v, and must be positive; DeleteRedisFilter deletes at once", after)
	}
	now, err := f.shards[0].check(ctx)
	if err != nil {
		return err
	}
	deadline := (now+after.Microseconds())/1000 + 1 // in milliseconds, and the same for every key
	return inParallel(len(f.shards), func(i int) error {
		s := f.shards[i]
		return s.untilUnchanged(func(e expectation) error {
			if err := s.ensureState(ctx, e); err != nil {
				return err
			}
			var expired []string
			for _, layer := range s.expiredLayers(e.view) {
				expired = append(expired, layer.key)
			}
			_, err := s.run(ctx, e, expireScript, expired, e.view.lastValue(), decimal(deadline))
			return err
		})
	})
}

// expireScript makes all its keys expire at a Unix time in milliseconds.
var expireScript = newScript(luaExpectation + `
local lastValue, deadline = unpack(ARGV, firstOwn)
if not asExpected(tonumber(lastValue)) then return difference() end
if call('HEXISTS', stateKey, 'layout') == 0 then
  call('HSET', stateKey, 'expires', '1')
  expiresAt = deadline .. '000'
end
for i = 1, #KEYS do call('PEXPIREAT', KEYS[i], deadline) end
return written('')
`)
