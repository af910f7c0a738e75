package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomfilter/bloomfilter"
)

func TestKeyFilesAsPeopleSaveThemGiveTheSameSnapshot(t *testing.T) {
	build := func(keys string, flags ...string) string {
		return invoke(keys, append([]string{"build", "-o", "-"}, flags...)...).want(t, 0).out
	}
	for _, funnel := range []string{"utf8", "long", "hex"} {
		clean := build("1001\n22\n33\n", "-funnel", funnel)
		for _, keys := range []string{"1001\r\n22\r\n33\r\n", "\ufeff1001\n22\n33", "\ufeff\n1001\n\r\n \t\n22\n\ufeff33\r\n\n"} {
			wantContent(t, build(keys, "-funnel", funnel), clean)
		}
	}
	wantContent(t, build("01001\n +7 \n", "-funnel", "int"), build("1001\n7\n", "-funnel", "int"))
	wantContent(t, build(" a\t\nb\u00a0\n", "-space", "trim"), build("a\nb\n"))
	wantContent(t, build(" a\r\n \n", "-space", "keep"), build("2061\n20\n", "-funnel", "hex"))
	build("\ufeff" + strings.Repeat("x", maxKeySize) + "\r\n")
}

func TestBadLinesAreNamedByFileAndLine(t *testing.T) {
	for _, c := range []struct{ funnel, line, mention string }{
		{"int", "2147483648", "32-bit"},
		{"long", "-9223372036854775809", "64-bit"},
		{"long", "0x10", "decimal"},
		{"long", "1_000", "decimal"},
		{"hex", "abc", "hexadecimal"},
		{"utf8", "caf\xe9", "not UTF-8"},
		{"utf8", "a\x00b\x00", "UTF-16"},
		{"utf8", "a\rb", "carriage return"},
		{"utf16", "secret ", "-space trim"},
		{"utf8", strings.Repeat("x", maxKeySize+1), "longer than 1048576"},
		{"utf8", strings.Repeat("x", 2*maxKeySize), "longer than 1048576"},
	} {
		keys, out := tempFile(t, "10\n\n"+c.line+"\n11\n"), tempFile(t, oldSnapshot)
		if r := invoke("", "build", "-funnel", c.funnel, "-o", out, keys).want(t, 2, keys+":3: ", c.mention); strings.Contains(r.err, "secret") {
			t.Error("the error quotes the key")
		}
		wantContent(t, read(t, out), oldSnapshot)
	}
}

func TestFunnelsGiveJavasBytes(t *testing.T) {
	for _, f := range funnels {
		c := map[string][2]string{
			"utf8": {"é€", "c3a9e282ac"}, "utf16": {"é€", "feff00e920ac"}, "utf16be": {"é€", "00e920ac"},
			"utf16le": {"é€", "e900ac20"}, "latin1": {"é€", "e93f"}, "ascii": {"é€", "3f3f"}, "chars": {"é€", "e900ac20"},
			"int": {"-2", "feffffff"}, "long": {"258", "0201000000000000"}, "hex": {"00fF", "00ff"},
			"uuid": {"00112233-4455-6677-8899-AABBCCDDEEFF", "7766554433221100ffeeddccbbaa9988"}, legacyInt: {"-4294967298", "feffffff00000000"},
		}[f.name]
		var sink bloomfilter.Sink
		_, encoded, err := f.encode([]byte(c[0]), refuseSpace, &sink)
		if got := fmt.Sprintf("%x", encoded); err != nil || got != c[1] || got == "" {
			t.Errorf("%s: got %s, want %s; error %v", f, got, c[1], err)
		}
	}
}

// A file that is accepted gives the same keys with CRLF endings and a mark.
func FuzzKeyLines(f *testing.F) {
	f.Add("a\n\n é\r\n", uint8(0))
	f.Add("01001\n-5", uint8(7))
	f.Add("00ff\n", uint8(9))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		funnel, space := funnels[int(choice)%len(funnels)], []spaceRule{refuseSpace, trimSpace, keepSpace}[choice%3]
		keys := func(text string) ([]byte, error) {
			var all bloomfilter.Sink
			reader := keyReader{keyFormat: &keyFormat{space: &space, field: int(choice / 64), givenSeparator: []rune{0, ' ', ' ', ' '}[choice/64]}}
			err := reader.readFile(console{in: iotest.HalfReader(strings.NewReader(text))}, "-", "", func(b *block) error {
				err := b.encodeKeys(&funnel)
				for _, key := range b.keys {
					all.PutLong(int64(len(key))).PutBytes(key)
				}
				return err
			})
			return all.Bytes(), err
		}
		if strings.HasPrefix(text, gzipMark) {
			return
		}
		want, err := keys(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "standard input:") {
				t.Fatalf("%q has no place", err)
			}
			return
		}
		if got, err := keys("\ufeff\r\n" + strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x; error %v", got, want, err)
		}
	})
}

func TestAReadThatFailsOnceIsReportedWhereverItComes(t *testing.T) {
	const list = "id\nalice\n"
	for _, flag := range []string{"-whole-lines", "-column=id"} {
		for at := range len(list) + 1 {
			next := iotest.ErrTimeout
			failsOnce := readerFunc(func([]byte) (_ int, err error) {
				err, next = next, io.EOF
				return 0, err
			})
			stdin := io.MultiReader(strings.NewReader(list[:at]), failsOnce, strings.NewReader(list[at:]))
			invokeWith(stdin, "build", flag, "-n", "10", "-o", "-", "-").want(t, 2, "standard input", iotest.ErrTimeout.Error())
		}
	}
}

func TestOtherCompressionIsNamed(t *testing.T) {
	for name, start := range map[string]string{"zstd": "\x28\xb5\x2f\xfd", "bzip2": "BZh91AY&SY", "xz": "\xfd7zXZ\x00", "zip": "PK\x03\x04"} {
		invoke(start+"\x00\xff", "build", "-o", "-").want(t, 2, "it is "+name+" data")
		invoke(start+"\x00\xff", "inspect", "-").want(t, 2, "it is "+name+" data")
	}
	invoke("BZh9\nPK\n", "build", "-o", "-").want(t, 0, "2 keys")
}

// whileChanging runs a command on a file, and changes that at the command's first output.
func whileChanging(t *testing.T, content string, change func(path string) error, args ...string) result {
	path := tempFile(t, content)
	var printed, message strings.Builder
	out := writerFunc(func(data []byte) (int, error) {
		if printed.Len() == 0 {
			must(t, change(path))
		}
		return printed.Write(data)
	})
	status := run(t.Context(), console{out: out, err: &message}, append(args, path))
	return result{status, printed.String(), message.String()}
}

func TestAFileThatChangesWhileItIsStreamedGivesOnlyTrueLines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // which bounds how far the command reads ahead
	log := lines("a line of a long log, %d", 0, 100000)
	for _, args := range [][]string{{"dedupe"}, {"filter", "-v", fixture("mitz64_empty.bin")}} {
		for _, next := range []string{"", lines("a line of the log that follows it, %d", 0, 100000)} {
			r := whileChanging(t, log, func(path string) error { return os.WriteFile(path, []byte(next), 0o600) }, args...)
			wantContent(t, r.want(t, 2, "was cut").out, lines("a line of a long log, %d", 0, strings.Count(r.out, "\n")))
		}
		finishLine := func(path string) error {
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			must(t, err)
			defer file.Close()
			_, err = file.WriteString("f\nlater\n")
			return err
		}
		wantContent(t, whileChanging(t, log+"hal", finishLine, args...).want(t, 0).out, log+"half\n")
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
