//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// shell runs a script in which "$bloomfilter" is the command.
func shell(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Env = append(os.Environ(), "BLOOMFILTER_TEST_MAIN=1", "bloomfilter="+os.Args[0])
	return cmd
}

func TestStreamsAreAppendedToAndNeverReplaced(t *testing.T) {
	for _, redirect := range []string{`/dev/stdout >>"$2"`, `/dev/fd/3 3>>"$2"`, `/dev/stdout | cat >>"$2"`} {
		log := tempFile(t, "earlier\n")
		must(t, shell(`"$bloomfilter" merge "$1" -o `+redirect, fixture("mitz64.bin"), log).Run())
		wantContent(t, read(t, log), "earlier\n"+read(t, fixture("mitz64.bin")))
	}
}

func TestADanglingLinksTargetIsWritten(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("target", filepath.Join(dir, "link")))
	invoke("", "merge", "-o", filepath.Join(dir, "link"), fixture("mitz64.bin")).want(t, 0)
	wantContent(t, read(t, filepath.Join(dir, "target")), read(t, fixture("mitz64.bin")))
}

func TestMergesIntoOneFileTakeTurns(t *testing.T) {
	build := func(i int) string {
		return tempFile(t, invoke(fmt.Sprint("key-", i), "build", "-n", "100k", "-o", "-").out)
	}
	all := build(0)
	var wg sync.WaitGroup
	for i := 1; i < 12; i++ {
		shard := build(i)
		wg.Go(func() { invoke("", "merge", "-o", all, all, shard) })
	}
	wg.Wait()
	wantContent(t, invoke(lines("key-%d", 0, 12), "query", all).out, lines("maybe\tkey-%d", 0, 12))
}

func TestASignalDuringTheWriteLeavesNoTemporaryFile(t *testing.T) {
	for _, stop := range []syscall.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTERM} {
		if signal.Ignored(stop) { // as under nohup, which the command would inherit
			continue
		}
		out := tempFile(t, oldSnapshot)
		cmd, done := shell(`exec "$bloomfilter" build -n 400M -force -o "$1"`, out), make(chan error, 1)
		must(t, cmd.Start())
		go func() { done <- cmd.Wait() }()
		for writing := false; !writing && len(done) == 0; {
			files, _ := filepath.Glob(filepath.Join(filepath.Dir(out), ".*.tmp"))
			info := statPath(append(files, "")[0], nil)
			writing = info != nil && info.Size() > 0
		}
		must(t, cmd.Process.Signal(stop))
		err := <-done
		if files, _ := os.ReadDir(filepath.Dir(out)); len(files) != 1 || cmd.ProcessState.ExitCode() != 2 || read(t, out) != oldSnapshot {
			t.Errorf("%v: %v, with files %v", stop, err, files)
		}
	}
}

func TestAFileThatIsCutWhileMappedGivesAnErrorAndNoAnswer(t *testing.T) {
	whole := invoke(lines("key-%d", 0, 100), "build", "-n", "10k", "-o", "-").out
	for _, size := range []int{0, len(whole) - 1000} { // the second faults nowhere, and reads as zeros
		path, keys := tempFile(t, whole), strings.NewReader(lines("key-%d", 0, 100))
		r := invokeWith(readerFunc(func(data []byte) (int, error) {
			must(t, os.Truncate(path, int64(size)))
			return keys.Read(data)
		}), "query", path)
		wantContent(t, r.want(t, 2, "was cut").out, "")
	}
}

func TestAddsToOneFileTakeTurns(t *testing.T) {
	all := tempFile(t, invoke("", "build", "-n", "100k", "-o", "-").out)
	inParallel(12, func(i int) { invoke(fmt.Sprint("key-", i), "add", all) })
	wantContent(t, invoke(lines("key-%d", 0, 12), "query", all).out, lines("maybe\tkey-%d", 0, 12))
}

// stopDedupeAfterOneLine gives dedupe some input, and sends SIGTERM once it has
// printed a line of one letter.
func stopDedupeAfterOneLine(t *testing.T, state, input string) (*exec.Cmd, io.Closer, io.Reader) {
	cmd := shell(`exec "$bloomfilter" dedupe -state "$1"`, state)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	io.WriteString(in, input)
	_, err = out.Read(make([]byte, 2))
	must(t, err)
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	return cmd, in, out
}

func TestDedupeSavesItsStateWhenItIsStopped(t *testing.T) {
	state := tempFile(t, "")
	cmd, _, _ := stopDedupeAfterOneLine(t, state, "a\n")
	cmd.Wait()
	wantContent(t, invoke("a\nb\n", "dedupe", "-state", state).want(t, 0).out, "b\n")
}

func wantOnlyFiles(t *testing.T, folder string, count int) {
	t.Helper()
	if files, _ := os.ReadDir(folder); len(files) != count {
		t.Errorf("the folder has %v", files)
	}
}

func TestRunsTakeTurnsBeforeTheirFileExists(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Symlink("state", filepath.Join(folder, "link")))
	var shared atomic.Int32
	inParallel(8, func(i int) {
		state := filepath.Join(folder, []string{"state", "link"}[i%2])
		out := invoke(fmt.Sprintf("key-%d\nshared\n", i), "dedupe", "-n", "100", "-state", state).out
		shared.Add(int32(strings.Count(out, "shared")))
	})
	if shared.Load() != 1 {
		t.Errorf("%d runs printed the line that all of them had", shared.Load())
	}
	wantContent(t, invoke(lines("key-%d", 0, 9), "dedupe", "-state", filepath.Join(folder, "state")).out, "key-8\n")
	wantOnlyFiles(t, folder, 2)
}

func TestARunThatFailsOrIsStoppedLeavesNoNewFile(t *testing.T) {
	folder := t.TempDir()
	out := filepath.Join(folder, "out")
	invoke("a\n b\n", "build", "-o", out).want(t, 2)
	wantOnlyFiles(t, folder, 0)

	cmd := shell(`exec "$bloomfilter" build -o "$1"`, out)
	in, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	io.WriteString(in, lines("key-%d", 0, 50000)) // more than a pipe holds, so it has begun to read
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); !strings.Contains(fmt.Sprint(err), "terminated") {
		t.Errorf("it ended with %v", err)
	}
	wantOnlyFiles(t, folder, 0)
}

// The signals go on until the command has ended, so some come during its save.
func TestDedupeFinishesWhatItReadAndSavesItHoweverManySignalsCome(t *testing.T) {
	input := lines("a line that is neither short nor long, %d", 0, 200000)
	for _, fed := range []int{len(input), strings.Index(input, "1000\n") + 5} { // a busy pipe, and an idle one
		state := filepath.Join(t.TempDir(), "state")
		unread, feed, err := os.Pipe()
		must(t, err)
		defer unread.Close()
		cmd := shell(`exec "$bloomfilter" dedupe -n 1M -state "$1"`, state)
		cmd.Stdin = unread
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		ended := make(chan struct{})
		go func() {
			io.WriteString(feed, input[:fed])
			<-ended
			io.WriteString(feed, input[fed:])
			feed.Close()
		}()
		printed := bufio.NewReader(out)
		_, err = printed.Peek(1)
		must(t, err)
		go func() {
			for cmd.Process.Signal(syscall.SIGTERM) == nil {
				runtime.Gosched()
			}
		}()
		first, err := io.ReadAll(printed)
		must(t, err)
		cmd.Wait()
		close(ended)

		rest, err := io.ReadAll(unread)
		must(t, err)
		wantContent(t, string(first)+string(rest), input)
		wantContent(t, invoke(input, "dedupe", "-n", "1M", "-state", state).want(t, 0).out, string(rest))
		wantOnlyFiles(t, filepath.Dir(state), 1)
	}
}

func TestALineThatASignalCutsShortIsNeitherPrintedNorSaved(t *testing.T) {
	state := tempFile(t, "")
	cmd, in, out := stopDedupeAfterOneLine(t, state, "a\npar")
	in.Close()
	rest, err := io.ReadAll(out)
	must(t, err)
	cmd.Wait()
	wantContent(t, string(rest), "")
	wantContent(t, invoke("a\npar\n", "dedupe", "-state", state).want(t, 0).out, "par\n")
}
