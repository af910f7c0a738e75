package integration

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the lab")

const longRun = "candidates_per_second=100000&run_seconds=300"

func TestTheLabsPage(t *testing.T) {
	browser, l := openBrowser(t), startLab(t)
	run := func(name, query string, test func(p page)) {
		t.Run(name, func(t *testing.T) { test(openPage(t, browser, l, query)) })
	}

	run("shows the default run", "", func(p page) {
		p.wantResults("")
		p.want(`document.querySelectorAll("polyline").length == 48 && !/NaN|undefined/.test($("main").innerHTML)`)
		p.want(`$("#false_positive_rate").value == "0.0217" && /exceeds it from (3[6-9]|40) s/.test($(".fixed .verdict").textContent)`)
		p.want(fmt.Sprintf(`$("#calls .rotating pre").textContent == %q`, p.simulate(p.t, "").Policies[3].GoCall))
		p.do(chromedp.EmulateViewport(1280, 1500))
		p.screenshot("lab.png", chromedp.CaptureScreenshot())
		before := p.eval(`$("article.verify").textContent`)
		p.enter("backend_p99_ms", "140")
		p.wantResults("")
		p.want(fmt.Sprintf(`$("article.verify").textContent != %q`, before))
	})

	run("follows an edit during a run", "?"+longRun, func(p page) {
		p.await(`$("#progress").value > 0 && !$("#cancel").hidden`)
		p.enter("run_seconds", "20")
		p.want(isStale)
		p.wantResults("candidates_per_second=100000&run_seconds=20")
	})

	run("cancels, and takes a double click", "", func(p page) {
		p.await(isDone)
		p.enter("run_seconds", "300")
		p.enter("candidates_per_second", "100k")
		p.do(chromedp.DoubleClick(chromedp.CSS("#run")))
		p.click("#run")
		p.await(`$("#progress").value > 0`)
		p.click("#cancel")
		p.want(isStale + ` && !$("#outdated").hidden && $("#status").textContent == "Cancelled."`)
		p.enter("candidates_per_second", "1e3")
		p.do(chromedp.DoubleClick(chromedp.CSS("#run")))
		p.wantResults("candidates_per_second=1000&run_seconds=300")
	})

	run("waits for a busy server", "?run_seconds=20", func(p page) {
		p.await(isDone)
		ctx, free := context.WithCancel(ctx)
		defer free()
		for range 2 {
			request := must(http.NewRequestWithContext(ctx, "GET", l.address+"api/simulate?"+longRun, nil))
			request.Header.Set("Accept", "application/x-ndjson")
			defer must(http.DefaultClient.Do(request)).Body.Close()
		}
		p.click("#defaults")
		p.await(`$("#status").textContent.includes("busy")`)
		free()
		p.wantResults("")
	})

	run("keeps the scenario in its history", "?run_seconds=60", func(p page) {
		p.wantResults("run_seconds=60")
		p.enter("false_positive_rate", "0.1%"+kb.Enter)
		const second = "run_seconds=60&false_positive_rate=0.001"
		p.wantResults(second)
		p.want(`$("#hash_functions").value == 10 && $("#calls pre").textContent.endsWith("NewBloomFilter(250000, 0.001)")`)
		p.do(chromedp.Reload())
		p.wantResults(second)
		p.do(chromedp.Navigate(l.address + "healthz"))
		p.eval(`history.back()`)
		p.wantResults(second)
		p.want(`$("#false_positive_rate").value == 0.001`)
		p.eval(`history.back()`)
		p.await(`$("#hash_functions").value == 5`)
		p.wantResults("run_seconds=60")
	})

	run("explains bad values and keeps the last result", "", func(p page) {
		p.await(isDone)
		good := p.eval(dropped)
		for _, text := range []string{"5", "", "100x", "1,00", "12345.5"} {
			p.enter("expected_items", text+kb.Enter)
			p.want(`$("#expected_items-problem").textContent == "Keys planned for must be a whole number from 10000 to 5000000."`)
			p.want(isStale + " && " + dropped + " == " + good)
		}
		for text, n := range map[string]int{"1e6": 1e6, "100k": 1e5, "20,000": 2e4} {
			p.enter("expected_items", text+kb.Enter)
			p.wantResults(fmt.Sprint("expected_items=", n))
		}
		before := p.eval(`$("#expected_items").value`)
		x, y := p.centre("#expected_items")
		must(chromedp.Call(p.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseWheel", X: x, Y: y, DeltaX: 1, DeltaY: -100}))
		p.want(fmt.Sprintf(`$("#expected_items").value == %q`, before))
	})

	run("keeps tiny numbers short", "?candidates_per_second=100&expected_items=5000000&bits_per_item=24&hash_functions=12&run_seconds=20", func(p page) {
		p.await(isDone)
		p.want(`[...document.querySelectorAll("td small, dd")].every((cell) => cell.textContent.length < 12)`)
		p.want(`[...document.querySelectorAll("svg text")].every((text) => text.getBBox().x >= 0)`)
		p.screenshot("tiny.png", chromedp.FullScreenshot(100))
	})

	run("gives values at a chosen second", "", func(p page) {
		p.await(isDone)
		timeline := p.simulate(p.t, "").Policies[1].Timeline
		wantSecond := func(condition string) {
			p.t.Helper()
			p.await(`(s => ` + condition + `)($("svg").ariaValueNow)`)
			var second int
			fmt.Sscan(p.eval(`$("svg").ariaValueNow`), &second)
			p.want(fmt.Sprintf(`$("figure:nth-child(4) .readout .verify").textContent.replace(",", "") == "verify %d"`, timeline[second-1].Measured.BackendReads))
		}
		p.do(chromedp.Focus(chromedp.CSS("svg")), chromedp.KeyEvent(kb.Home+kb.ArrowRight+kb.PageUp))
		wantSecond("s == 12")
		x, y := p.centre("svg")
		p.do(chromedp.MouseEvent("mouseMoved", x, y))
		wantSecond("s > 45 && s < 55")
		p.do(chromedp.EmulateViewport(1280, 900, chromedp.EmulateTouch), chromedp.TapXY(x+100, y))
		wantSecond("s > 75 && s < 100")
	})

	run("fits a phone", "", func(p page) {
		p.do(chromedp.EmulateViewport(390, 664, chromedp.EmulateMobile, chromedp.EmulateTouch))
		p.await(isDone)
		p.want(`innerWidth == 390 && document.documentElement.scrollWidth == 390 && $("#cards").getBoundingClientRect().bottom <= innerHeight`)
		p.screenshot("phone.png", chromedp.FullScreenshot(100))
		p.eval(`$(".scroll").scrollLeft = 500`)
		p.want(`$(".scroll").scrollLeft > 0 && $("#totals tbody th").getBoundingClientRect().left >= 0`)
		p.enter("seed", "0")
		p.click("#run")
		p.want(`$("#status").className == "error" && Math.abs($("#status").getBoundingClientRect().top - $("#run").getBoundingClientRect().top) < 60`)
		p.screenshot("phone-error.png", chromedp.CaptureScreenshot())
	})

	run("says that the server has stopped", "?"+longRun, func(p page) {
		p.await(`$("#progress").value > 0`)
		l.stop()
		p.await(`$("#status").textContent.includes("server has stopped")`)
	})
}

func (p page) centre(selector string) (x, y float64) {
	p.eval(fmt.Sprintf(`$(%q).scrollIntoView({block: "center"})`, selector))
	fmt.Sscan(p.eval(fmt.Sprintf(`(r => r.x + r.width / 2 + " " + (r.y + r.height / 2))($(%q).getBoundingClientRect())`, selector)), &x, &y)
	return x, y
}

// The printed calls are compiled into a program that makes the lab's keys for itself.
func TestThePrintedCallsGiveThePrintedTotals(t *testing.T) {
	l, source := startLab(t), string(must(os.ReadFile("testdata/replay.go.txt")))
	var want strings.Builder
	for _, sizing := range []string{"bits_per_item=6.5&hash_functions=3", "false_positive_rate=0.003"} {
		for _, p := range l.simulate(t, "candidates_per_second=2000&expected_items=10001&run_seconds=40&rotate_window_seconds=15&seed=7&"+sizing).Policies {
			source += fmt.Sprintf("\nfunc init() {\n%s\nreplay(filter, verified, err)\n}\n", strings.Replace(p.GoCall, "time.Second)", "time.Second, clock)", 1))
			fmt.Fprintln(&want, p.Measured.Dropped, p.Measured.MissedRepeats, p.Measured.BackendReads, p.Measured.PeakMemory)
		}
	}
	program := filepath.Join(t.TempDir(), "main.go")
	check(t, os.WriteFile(program, []byte(source), 0o600))
	if got, err := exec.Command("go", "run", program).CombinedOutput(); err != nil || string(got) != want.String() {
		t.Errorf("got\n%s\nwant\n%s\nerror %v", got, &want, err)
	}
}
