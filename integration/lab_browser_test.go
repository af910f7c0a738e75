package integration

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A lab is the command's server, on a free loopback port.
type lab struct {
	address string
	stop    func()
}

func startLab(t *testing.T) lab {
	program := filepath.Join(t.TempDir(), "bloomfilter")
	check(t, exec.Command("go", "build", "-C", "..", "-o", program, "./cmd/bloomfilter").Run())
	server := exec.Command(program, "lab", "-addr", "127.0.0.1:0")
	out := bufio.NewReader(must(server.StdoutPipe()))
	check(t, server.Start())
	l := lab{strings.Fields(must(out.ReadString('\n')))[4], func() {
		server.Process.Kill()
		server.Wait()
	}}
	t.Cleanup(l.stop)
	return l
}

type labResult struct {
	Policies []struct {
		Policy          string
		GoCall          string `json:"go_call"`
		PassesRateAt    int    `json:"passes_rate_at"`
		Measured, Model labCounts
		Timeline        []struct{ Measured labCounts }
	}
}

type labCounts struct {
	Dropped           int
	NewKeys           int     `json:"new_keys"`
	PeakEstimatedRate float64 `json:"peak_estimated_rate"`
	MissedRepeats     int     `json:"missed_repeats"`
	BackendReads      int     `json:"backend_reads"`
	PeakMemory        int     `json:"peak_memory_bytes"`
}

// simulate asks the API, which is what the page must agree with.
func (l lab) simulate(t *testing.T, query string) (result labResult) {
	eventually(t, "a turn to run", func() bool {
		response := must(http.Get(l.address + "api/simulate?" + query))
		defer response.Body.Close()
		return json.NewDecoder(response.Body).Decode(&result) == nil && result.Policies != nil
	})
	return result
}

// A page is a tab of Chromium.
type page struct {
	t   *testing.T
	ctx context.Context
	lab
}

func openBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 { // Chromium will not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	check(t, chromedp.Do(browser, chromedp.Navigate("about:blank")))
	return browser
}

func openPage(t *testing.T, browser context.Context, l lab, query string) page {
	tab, stop := chromedp.NewContext(browser)
	t.Cleanup(stop)
	tab, stop = context.WithTimeout(tab, 2*time.Minute)
	t.Cleanup(stop)
	p := page{t, tab, l}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(l.address+query))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, steps...))
}

// eval returns a script's value as text. In it, $ finds an element.
func (p page) eval(script string) string {
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`{ const $ = (s) => document.querySelector(s); String(`+script+`) }`))
	if err != nil {
		return err.Error() // as it is between two pages
	}
	return text
}

func (p page) want(condition string) {
	p.t.Helper()
	if got := p.eval(condition); got != "true" {
		p.t.Errorf("%s is %s", condition, got)
	}
}

func (p page) await(condition string) {
	p.t.Helper()
	eventually(p.t, condition, func() bool { return p.eval(condition) == "true" })
}

func (p page) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

// enter types over a field.
func (p page) enter(name, text string) {
	p.eval(fmt.Sprintf(`($("#%s").focus(), $("#%[1]s").select())`, name))
	p.do(chromedp.KeyEvent(kb.Backspace + text))
}

const (
	isStale = `document.body.classList.contains("stale")`
	isDone  = `$("#status").className == "done" && !` + isStale
	dropped = `$("article.fixed dd").textContent.replaceAll(",", "")`
)

// wantResults waits for the page to show what the API gives for a query.
func (p page) wantResults(query string) {
	p.t.Helper()
	p.await(isDone)
	p.want(fmt.Sprint(dropped, " == ", p.simulate(p.t, query).Policies[0].Measured.Dropped))
}

func (p page) screenshot(name string, shot chromedp.Action[[]byte]) {
	if *screenshots != "" {
		check(p.t, os.WriteFile(filepath.Join(*screenshots, name), must(chromedp.Run(p.ctx, shot)), 0o666))
	}
}
