package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	pageText    = `document.body.innerText`
	sizesAre    = `$("#bits_per_item").value + "," + $("#hash_functions").value == `
	typingPause = 900 * time.Millisecond // longer than the page waits
)

func TestTheLabShowsNothingUntrue(t *testing.T) {
	browser, l := openBrowser(t), startLab(t)
	run := func(name, query string, test func(p page)) {
		t.Run(name, func(t *testing.T) { test(openPage(t, browser, l, query)) })
	}

	run("shows progress from the first screen", "?"+longRun, func(p page) {
		p.do(chromedp.EmulateViewport(390, 664, chromedp.EmulateMobile))
		p.await(`/Running.* [1-9]\d*%/.test($("#summary").textContent)`)
		p.want(`!` + pageText + `.includes("JavaScript") && $("#results").hidden`)
		p.click("#cancel")
		p.want(`$("#summary").textContent == "Cancelled."`)
	})

	for query, message := range map[string]string{
		"?seed=0":                                   "Correct the marked fields",
		"?expected-items=1000000":                   "expected-items",
		"?seed=1&seed=2":                            "more than once",
		"?%3Cb%3Ebold%3C%2Fb%3E=1":                  "<b>bold</b>",
		"?false_positive_rate=0.01&bits_per_item=5": "both a rate",
	} {
		run("explains a bad link", query, func(p page) {
			p.await(fmt.Sprintf(`$("#summary").textContent.includes(%q)`, message))
			p.want(fmt.Sprintf(`location.search == %q && $("#results").hidden`, query))
		})
	}

	run("has no stale bits or hashes", "?false_positive_rate=0.001&"+longRun, func(p page) {
		p.await(`$("#progress").value > 0`)
		p.want(sizesAre + `","`)
		p.enter("bits_per_item", "10")
		p.want(sizesAre + `"10," && $("#cancel").hidden && $("#hash_functions-problem").textContent != ""`)
	})

	run("takes back an edit of the rate, or of the bits", "?bits_per_item=12&hash_functions=9", func(p page) {
		typeAndDelete := func(name string, wait time.Duration) {
			p.eval(fmt.Sprintf(`(f => (f.focus(), f.setSelectionRange(99, 99)))($("#%s"))`, name))
			p.do(chromedp.KeyEvent("1"))
			time.Sleep(wait)
			p.do(chromedp.KeyEvent(kb.Backspace + kb.Enter))
		}
		for _, wait := range []time.Duration{0, typingPause} {
			p.await(isDone)
			typeAndDelete("false_positive_rate", wait)
			p.wantResults("bits_per_item=12&hash_functions=9")
			p.want(sizesAre + `"12,9" && !location.search.includes("rate=")`)
		}
		p.enter("false_positive_rate", "0,0001"+kb.Enter)
		p.wantResults("false_positive_rate=0.0001")
		typeAndDelete("bits_per_item", 0)
		p.await(isDone)
		p.want(`$("#false_positive_rate").value == "0,0001" && location.search.includes("rate=0.0001")`)
	})

	run("reads grouped digits, and does not guess at a dot", "?run_seconds=20", func(p page) {
		p.await(isDone)
		p.enter("candidates_per_second", "100.000"+kb.Enter)
		p.want(isStale + ` && $("#candidates_per_second-problem").textContent.includes("could be 100 or 100000")`)
		p.enter("candidates_per_second", "20 000"+kb.Enter)
		p.enter("expected_items", "1.000.000"+kb.Enter)
		p.wantResults("run_seconds=20&candidates_per_second=20000&expected_items=1000000")
	})

	for _, width := range []int64{320, 390, 700, 1280} {
		run("keeps a field in its place when the first result comes", "?candidates_per_second=100000&run_seconds=40", func(p page) {
			const top = `Math.round($("#expected_items").getBoundingClientRect().top)`
			p.do(chromedp.EmulateViewport(width, 664))
			p.await(`$("#status").className == "running"`)
			before := p.eval(`($("#expected_items").focus(), ` + top + `)`)
			p.await(isDone)
			p.want(`Math.abs(` + top + ` - ` + before + `) <= 1`)
		})
	}

	run("shows a problem beside its field on a phone", "", func(p page) {
		p.do(chromedp.EmulateViewport(390, 664, chromedp.EmulateMobile, chromedp.EmulateTouch))
		p.await(isDone)
		p.want(`[...document.querySelectorAll(".cost")].every((cost) => getComputedStyle(cost).textDecorationLine == "none")`)
		p.enter("expected_items", "5"+kb.Enter)
		p.want(`(r => r.height > 0 && r.bottom <= innerHeight && Math.abs(r.top - $("#expected_items").getBoundingClientRect().bottom) < 10)` +
			`($("#expected_items-problem").getBoundingClientRect())`)
		p.screenshot("phone-problem.png", chromedp.CaptureScreenshot())
	})

	run("keeps a second that was clicked", "", func(p page) {
		p.await(isDone)
		x, y := p.centre("svg")
		p.do(chromedp.MouseEvent("mouseMoved", x, y), chromedp.MouseClickXY(x, y))
		clicked := p.eval(`$("svg").ariaValueNow`)
		p.do(chromedp.MouseEvent("mouseMoved", x+100, y), chromedp.MouseEvent("mouseMoved", x+400, y))
		p.want(`$("#chart-dropped").ariaValueNow == ` + clicked)
		p.do(chromedp.MouseClickXY(x, y), chromedp.MouseEvent("mouseMoved", x+100, y))
		p.await(`$("svg").ariaValueNow > ` + clicked + ` + 20`)
	})

	run("leaves the focus and the focused field alone", "", func(p page) {
		p.await(isDone)
		p.enter("false_positive_rate", "0.0001"+kb.Tab)
		p.wantResults("false_positive_rate=0.0001")
		p.do(chromedp.KeyEvent("10"))
		p.want(sizesAre + `"10,13"`)
		p.wantResults("bits_per_item=10&hash_functions=13")

		p.enter("false_positive_rate", "1%"+kb.Tab)
		p.wantResults("false_positive_rate=0.01")
		p.do(chromedp.KeyEvent(kb.Tab))
		p.want(sizesAre + `"9.59,7"`)

		p.enter("seed", "5")
		p.do(chromedp.Focus(chromedp.CSS("#chart-dropped")), chromedp.KeyEvent(kb.Home+kb.PageUp))
		p.wantResults("false_positive_rate=0.01&seed=5")
		p.want(`document.activeElement == $("#chart-dropped") && document.activeElement.ariaValueNow == 11`)
	})

	run("says what was copied", "", func(p page) {
		const buttons = `[...document.querySelectorAll("#calls button")].map((b) => b.textContent).join()`
		p.await(isDone)
		p.want(`/lookup is your own/.test(` + pageText + `)`)
		p.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
		p.click("#copy-fixed")
		p.click("#copy-scalable")
		p.await(buttons + ` == "Copy,Copy,Copied,Copy" && copied.includes("NewScalableFilter")`)
		p.await(buttons + ` == "Copy,Copy,Copy,Copy"`)
		p.eval(`navigator.clipboard.writeText = () => Promise.reject(new Error("denied"))`)
		p.click("#copy-fixed")
		p.await(`$("#copy-fixed").textContent.includes("by hand") && getSelection().toString().includes("NewBloomFilter")`)
		p.enter("seed", "x")
		p.want(`$("#copy-fixed").disabled && $("#outdated").getBoundingClientRect().top > $("h1").getBoundingClientRect().bottom + scrollY`)
	})

	run("takes a slow edit for one", "?run_seconds=20", func(p page) {
		const runButtonTop = `$("#run").getBoundingClientRect().top + scrollY`
		p.wantResults("run_seconds=20")
		top := p.eval(runButtonTop)
		p.enter("candidates_per_second", "")
		for _, digit := range "20000" {
			p.do(chromedp.KeyEvent(string(digit)))
			time.Sleep(typingPause)
			p.want(`!$("[aria-invalid=true]") && $("#status").className != "error"`)
		}
		p.wantResults("run_seconds=20&candidates_per_second=20000")
		p.eval(`history.back()`)
		p.await(`$("#candidates_per_second").value == 8000`)
		p.wantResults("run_seconds=20")
		p.enter("candidates_per_second", "2"+kb.Tab)
		p.want(`$("[aria-invalid=true]") == $("#candidates_per_second") && ` + runButtonTop + ` == ` + top)
	})

	run("keeps its second while a finger scrolls", "", func(p page) {
		p.do(chromedp.EmulateViewport(390, 664, chromedp.EmulateMobile, chromedp.EmulateTouch))
		p.await(isDone)
		p.want(`$("article p").checkVisibility() && $(".sideways").checkVisibility()`)
		x, y := p.centre("svg")
		p.do(chromedp.TapXY(x, y))
		p.await(`$("svg").ariaValueNow < 100`)
		second, scrolled := p.eval(`$("svg").ariaValueNow`), p.eval(`scrollY`)
		p.drag(x+80, y, 0, -15)
		p.await(`scrollY != ` + scrolled)
		p.want(`$("svg").ariaValueNow == ` + second)
		time.Sleep(time.Second) // for the page to come to rest
		x, y = p.centre("svg")
		p.drag(x, y, 15, 0)
		p.await(`$("svg").ariaValueNow > ` + second + ` + 20`)
	})

	run("writes small values plainly", "?candidates_per_second=100&expected_items=5000000&false_positive_rate=1e-9&run_seconds=20", func(p page) {
		p.await(isDone)
		p.want(`!/\de-\d/.test($("#charts").textContent + $("#totals").textContent) && $("#summary").textContent.includes("1 in 1B")`)
		p.want(`![...document.querySelectorAll("#chart-dropped text, #chart-missed_repeats text")].some((text) => text.textContent.includes("."))`)
		p.want(`[...document.querySelectorAll("svg text")].every((text) => text.getBBox().x >= 0)`)
	})
}

// drag moves a finger six times by one step.
func (p page) drag(x, y, stepX, stepY float64) {
	touch := func(kind input.DispatchTouchEventType, points ...*input.TouchPoint) {
		must(chromedp.Call(p.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: append([]*input.TouchPoint{}, points...)}))
	}
	touch("touchStart", &input.TouchPoint{X: x, Y: y})
	for i := 1.0; i <= 6; i++ {
		touch("touchMove", &input.TouchPoint{X: x + i*stepX, Y: y + i*stepY})
	}
	touch("touchEnd")
}
