package bloomfilter

import (
	"context"
	"errors"
	"strings"
)

// deleteShards deletes the first count shards, but spares those of any other creation.
func deleteShards(ctx context.Context, do RedisDo, name string, count int, creation string) error {
	return inParallel(count, func(i int) error {
		return deleteShard(ctx, do, shardKeyGroup(name, i), creation)
	})
}

func deleteShard(ctx context.Context, do RedisDo, g keyGroup, creation ...string) error {
	_, err := deleteScript.run(ctx, do, g.home, append(g.stateAndLayers(), g.reserves()...), creation...)
	return err
}

// deleteScript frees its keys. Given a creation, it spares a shard that belongs to
// another one.
var deleteScript = newScript(`
local creation = unpack(ARGV)
local layout = creation and redis.call('HGET', KEYS[1], 'layout')
if not layout or layout:find(creation, 1, true) then redis.call('UNLINK', unpack(KEYS)) end
return ''
`)

// DeleteRedisFilter deletes whatever is under name, and every key that belongs to
// it. That may be a filter of any kind, or a damaged or unfinished one. It is no
// error if nothing is there. After an error, call it again.
//
// Open handles then give [ErrLost], or [ErrRolledBack] once the name has a new filter.
func DeleteRedisFilter(ctx context.Context, do RedisDo, name string) error {
	found, err := readDescription(ctx, do, name)
	if err != nil && !errors.Is(err, ErrLost) {
		return err
	}
	leftover, err := findShard(ctx, do, name)
	if err != nil {
		return err
	}
	count := max(searchedShards, found.shards, leftover.Shards)
	// The first shards and the description go last, since they say what else there is.
	for i := count - 1; i >= 0; i-- {
		if err := deleteShard(ctx, do, shardKeyGroup(name, i)); err != nil {
			return err
		}
	}
	if found.version == 1 || found.stage == migrating {
		if err := deleteVersion1(ctx, do, name, found.shards); err != nil {
			return err
		}
	}
	return deletePlain(ctx, do, plainKeyGroup(name))
}

// deletePlain deletes the name, and the keys that a plain value has beside it. An
// upload that begins meanwhile expires by itself.
func deletePlain(ctx context.Context, do RedisDo, g keyGroup) error {
	tokens, err := uploadsScript.run(ctx, do, g.home, []string{g.uploads()})
	if err != nil {
		return err
	}
	keys := append(g.reserves(), g.uploads(), g.state(), g.home)
	for token := range strings.FieldsSeq(tokens) {
		keys = append(keys, g.upload(token))
	}
	_, err = deleteScript.run(ctx, do, g.home, keys)
	return err
}

// uploadsScript answers the token of each upload in a list.
var uploadsScript = newScript(`
local tokens = {}
for _, upload in ipairs(redis.pcall('HKEYS', KEYS[1]) or {}) do tokens[#tokens + 1] = upload:match('%x*$') end
return unlessReplica(table.concat(tokens, ' '))
`)
