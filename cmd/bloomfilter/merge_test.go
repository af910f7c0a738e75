package main

import "testing"

func TestMergeWritesGuavasBytes(t *testing.T) {
	shard := tempFile(t, "")
	invoke(lines("key-%d", 550, 800), "build", "-n", "500", "-o", shard).want(t, 0)
	invoke("", "merge", "-force", "-o", shard, fixture("mitz64_empty.bin"), shard, fixture("mitz64_lambda.ser")).want(t, 0, "merged 3")
	wantContent(t, read(t, shard), read(t, fixture("merged.bin")))

	invoke("", "merge", "-o", shard, shard, fixture("mitz32.bin")).want(t, 2, "mitz32.bin", "strategy is")
	wantContent(t, read(t, shard), read(t, fixture("merged.bin")))
	invoke("", "merge", "-legacy", "-o", shard, fixture("legacy_empty.bin"), fixture("legacy.bin")).want(t, 0, "still legacy")
	wantContent(t, read(t, shard), read(t, fixture("legacy.bin")))
}

func TestMergeRefusesToOverfill(t *testing.T) {
	out := tempFile(t, oldSnapshot)
	for n, status := range map[string]int{"1000": 2, "3000": 2, "3400": 0} {
		args := []string{"merge", "-o", out + n}
		for i := range 4 {
			args = append(args, tempFile(t, invoke(lines("key-%d", 1000*i, 1000*(i+1)), "build", "-n", n, "-o", "-").out))
		}
		if r := invoke("", args...).want(t, status); status == 2 {
			r.want(t, 2, "total over all shards", "-force")
		}
		invoke("", "query", out+n, "key-3999").want(t, status)
	}
}

func TestMergeMindsRecordedFunnels(t *testing.T) {
	out := tempFile(t, "")
	invoke("", "merge", "-o", out, fixture("funnel_long.ser"), fixture("funnel_long_relocated.ser")).want(t, 0)
	wantContent(t, read(t, out), read(t, golden("long_funnel_v1.bin")))
	invoke("", "query", out, "42").want(t, 0)

	bare := tempFile(t, invoke("1000\n", "build", "-n", "100", "-funnel", "long", "-o", "-").out)
	invoke("", "merge", "-o", out, bare, fixture("funnel_long.ser")).want(t, 2, bare, "longFunnel()", "-funnel")
	invoke("", "merge", "-o", out, out, bare).want(t, 2, bare, "longFunnel()", "-funnel")
	invoke("", "merge", "-o", out, "-funnel", "int", bare, out).want(t, 2, "would not find")
	invoke("", "merge", "-o", out, "-funnel", "long", bare, out).want(t, 0)
	wantContent(t, invoke("", "query", out, "42", "1000").out, "maybe\t42\nmaybe\t1000\n")

	invoke("", "merge", "-o", "-", fixture("mitz64_custom.ser")).want(t, 0, "cannot record", "CustomFunnel")
	invoke("", "merge", "-o", "-", fixture("funnel_long.bin"), fixture("funnel_long.ser"), fixture("funnel_integer.ser")).want(t, 2, "integerFunnel()", "longFunnel()")
}
