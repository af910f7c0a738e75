package bloomfilter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// put may return ErrOverCapacity beside its answers.
func (s *redisShard) put(ctx context.Context, digests []Digest, op operation) (answers string, err error) {
	w, err := s.beginWrite(ctx)
	if err != nil {
		return "", err
	}
	defer w.end()
	sender, sequence := w.sender.name, w.sequence
	renew := ""
	if op == putOrRenew {
		renew = "renew"
	}
	err = s.untilUnchanged(func(e expectation) error {
		if err := s.prepareForPut(ctx, e); err != nil {
			return err
		}
		shape, offsets := e.view.bitsOf(digests)
		reply, err := s.run(ctx, e, putScript, nil, shape, offsets, sender, sequence, renew)
		if err != nil || reply.payload == "" {
			return err
		}
		if reply.payload[0] == '+' {
			w.acknowledge(e.id)
		}
		if time.Since(w.start) > trustedReplyLife {
			return redisError(errSlowPut)
		}
		answers = reply.payload[1:]
		if e.view.layout.Current.Overfull || e.view.layout.Older.Overfull {
			return ErrOverCapacity
		}
		return nil
	})
	return answers, err
}

// putScript answers 1 for each key that was new, and stops at one that the newest
// layer has no room for. The answers follow a + if it wrote anything, and else a dash.
var putScript = newScript(luaExpectation + luaNewRecord + `
local shape, offsets, sender, sequence, renew = unpack(ARGV, firstOwn)
local previous = sender == firstSender and firstRecord or call('HGET', stateKey, sender)
if previous and id == expectedID and intact and previous:sub(1, 12) >= sequence then
  asExpected(#KEYS) -- only to learn when the state expires
  return success('+' .. previous:match('%d*$'))
end
if not asExpected(#KEYS) then return difference() end
` + luaLayers + `
local answers, newBits, roomLeft = {}, 0, tonumber(room)
local newest, hashes = KEYS[2], shape[2]
for keyStart = 1, #offsets, bitsPerKey do
  local inCurrent = currentLayers > 1 and anyHas(2, currentLayers, keyStart)
  local held = inCurrent or allLayers > currentLayers and anyHas(currentLayers + 1, allLayers, keyStart)
  if not inCurrent and (renew == 'renew' or not held) then
    if roomLeft == 0 and not anyHas(1, 1, keyStart) then break end
    local wereSet = 0
    for at = keyStart, keyStart + hashes - 1 do
      wereSet = wereSet + call('SETBIT', newest, offsets[at], '1')
    end
    newBits = newBits + hashes - wereSet
    if wereSet == hashes then
      held = true
    elseif roomLeft > 0 then
      roomLeft = roomLeft - 1
    end
  end
  answers[#answers + 1] = held and '0' or '1'
end
if #answers == 0 then return difference() end
answers = table.concat(answers)
if newBits == 0 then return success('-' .. answers) end

writes = string.format('%d', writes + newBits)
call('HSET', stateKey, 'writes', writes, sender, newRecord(stateKey, previous, sequence, answers))
if roomLeft >= 0 then call('HSET', stateKey, 'room', string.format('%d', roomLeft)) end
return written('+' .. answers)
`)

var errSlowPut = errors.New("the key is stored, but the put took so long that the server may have forgotten its first answer")

const (
	// trustedReplyLife is how long a handle counts on the server to keep a sender's
	// latest reply. The server keeps it for at least replyLife.
	trustedReplyLife = 5 * time.Minute
	replyLife        = 2 * trustedReplyLife
)

// luaNewRecord makes the record of a sender's latest write: its sequence number,
// the time in seconds, and the answers. Each new sender clears out a few records
// that are older than replyLife, so their number stays bounded.
var luaNewRecord = `
local replyLife = ` + decimal(int64(replyLife/time.Second)) + `
local function newRecord(stateKey, previous, sequence, answers)
  local seconds = redis.call('TIME')[1]
  if not previous then
    local scan = redis.call('HSCAN', stateKey, redis.call('HGET', stateKey, 'cursor') or '0', 'COUNT', '20')
    for i = 1, #scan[2], 2 do
      local written = #scan[2][i] == 16 and scan[2][i + 1]:match(' (%d+) ')
      if written and seconds - written > replyLife then redis.call('HDEL', stateKey, scan[2][i]) end
    end
    redis.call('HSET', stateKey, 'cursor', scan[1])
  end
  return sequence .. ' ' .. seconds .. ' ' .. answers
end
`

// A sender makes one write at a time, and numbers them. The server keeps the
// latest number and its answers, so a write that arrives twice is done once.
type sender struct {
	name   string
	writes int64
}

// firstSequence gives every sequence number twelve digits.
const firstSequence = 1e11

// A write is one use of a sender, however often it is sent.
type write struct {
	shard    *redisShard
	sender   *sender
	sequence string // of fixed width, so that the server can compare it as text
	start    time.Time

	lastReceipt int64 // the latest one when the write began
}

// maxSenders bounds a handle's writes under way in a shard. Each leaves a receipt, which
// every command then carries.
const maxSenders = 32

func (s *redisShard) beginWrite(ctx context.Context) (write, error) {
	select {
	case s.writeTurns <- struct{}{}:
	case <-ctx.Done():
		return write{}, redisError(ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idleSenders) == 0 {
		s.idleSenders = append(s.idleSenders, &sender{name: newToken()})
	}
	last := len(s.idleSenders) - 1
	chosen := s.idleSenders[last]
	s.idleSenders = s.idleSenders[:last]
	chosen.writes++
	return write{s, chosen, decimal(firstSequence + chosen.writes), time.Now(), s.lastReceipt}, nil
}

// A receipt names a write that the server acknowledged. The count of writes can
// catch up after a rollback, but a lost write's record does not come back.
type receipt struct {
	text   string // the sender's name and sequence number
	serial int64
	at     time.Time
}

func (r receipt) isTooOld() bool { return time.Since(r.at) > trustedReplyLife }

// setReceipts also joins them for the commands to come. The caller holds the lock.
func (s *redisShard) setReceipts(receipts []receipt) {
	var joined strings.Builder
	for _, r := range receipts {
		joined.WriteString(r.text)
	}
	s.receipts = receipts
	s.known.receipts = joined.String()
}

// acknowledge keeps the receipt of a write to the state with an identity. It drops those
// from before the write began, because a server that still has this write has them too.
func (w write) acknowledge(id string) {
	s := w.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if id != s.known.id {
		return
	}
	kept := slices.DeleteFunc(s.receipts, func(r receipt) bool { return r.serial <= w.lastReceipt })
	s.lastReceipt++
	s.setReceipts(append(kept, receipt{w.sender.name + w.sequence, s.lastReceipt, w.start}))
}

func (w write) end() {
	s := w.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleSenders = append(s.idleSenders, w.sender)
	<-s.writeTurns
}
