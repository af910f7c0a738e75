package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestDedupeAgreesWithAnExactSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var input, want strings.Builder
	seen := map[int]bool{}
	for range 300000 {
		n := random.IntN(200000)
		fmt.Fprintln(&input, "line", n)
		if !seen[n] {
			fmt.Fprintln(&want, "line", n)
		}
		seen[n] = true
	}
	wantContent(t, invoke(input.String(), "dedupe", "-n", "1000").want(t, 0).out, want.String())
}

func TestDedupeTakesAWholeLineAsItIs(t *testing.T) {
	const distinct = "a\n a\na \n \n\"a\"\n\xff\x00\na\rb\na,b\n"
	wantContent(t, invoke(distinct+distinct+"a\r\n\n\na", "dedupe").want(t, 0).out, distinct+"\n\n")
	wantContent(t, invoke("", "dedupe", namedFile(t, "k.csv", distinct), tempFile(t, distinct)).want(t, 0).out, distinct)
}

func TestDedupeTakesAKeyFromAField(t *testing.T) {
	wantContent(t, invoke("x 1\ny 01\nz\nz\nw 2\n", "dedupe", "-field", "2", "-separator", " ", "-funnel", "long").out, "x 1\nz\nz\nw 2\n")
	wantContent(t, invoke("id,n\na,1\n\"a\",2\nid,n\nb,3\n", "dedupe", "-column", "id").out, "id,n\na,1\nb,3\n")
}

func TestDedupeCarriesItsStateBetweenRuns(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	wantContent(t, invoke("1\n2\n", "dedupe", "-state", state, "-funnel", "int").want(t, 0).out, "1\n2\n")
	wantContent(t, invoke("2\n3\nx\n4\n", "dedupe", "-state", state, "-funnel", "int").want(t, 2, ":3: ").out, "3\n")
	wantContent(t, invoke("3\n4\n", "dedupe", "-state", state, "-funnel", "int").want(t, 0).out, "4\n")

	saved := read(t, state)
	invoke("5\n", "dedupe", "-state", state, "-window", "1h").want(t, 2, "-window")
	wantContent(t, read(t, state), saved)
	keys := tempFile(t, "alice\n")
	invoke("5\n", "dedupe", "-state", keys).want(t, 2, "not the state")
	wantContent(t, read(t, keys), "alice\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("the disk is full") }

func TestDedupeRecordsNoLineThatItFailedToWrite(t *testing.T) {
	state := tempFile(t, "")
	var message strings.Builder
	status := run(t.Context(), console{in: strings.NewReader("a\n"), out: fullDisk{}, err: &message}, []string{"dedupe", "-state", state})
	result{status: status, err: message.String()}.want(t, 2, "the disk is full", "unchanged")
	wantContent(t, invoke("a\n", "dedupe", "-state", state).out, "a\n")
}

func TestDedupeForgetsAfterTwoWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := tempFile(t, "")
		dedupe := func(window string) string {
			return invoke("a\n", "dedupe", "-n", "10", "-state", state, "-window", window).want(t, 0).out
		}
		wantContent(t, dedupe("10ms"), "a\n")
		time.Sleep(25 * time.Millisecond)
		wantContent(t, dedupe("10ms"), "a\n")
		state = tempFile(t, "")
		wantContent(t, dedupe("1h")+dedupe("1h"), "a\n")
	})
}

func TestDedupeTakesATablesRowsWhole(t *testing.T) {
	for name, separator := range map[string]string{"comma.csv": ",", "semicolon.csv": ";", "k.tsv": "\t"} {
		rows := strings.ReplaceAll("id|note|n\n1|\"Dear\nAl\nbye\"|1\n2|\"Dear\nAl\nbye\"|1\n", "|", separator)
		wantContent(t, invoke("", "dedupe", namedFile(t, name, rows+rows)).want(t, 0).out, rows)
	}
	invoke("", "dedupe", namedFile(t, "k.csv", "1,\"Dear\n2,b\n")).want(t, 2, "never closed", "-whole-lines")
}

func TestTheLastLineIsEnded(t *testing.T) {
	wantContent(t, invoke("a\nb", "dedupe").out, "a\nb\n")
}
