package integration

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestTheLabsVerdictsAndNotesAgreeWithItsTotals(t *testing.T) {
	browser, l := openBrowser(t), startLab(t)
	for query, holders := range map[string]string{
		"false_positive_rate=0.01":                          "scalable rotating",
		"false_positive_rate=0.001":                         "scalable rotating",
		"false_positive_rate=0.0001":                        "scalable rotating",
		"false_positive_rate=0.0001&expected_items=1000000": "fixed verify scalable rotating",
	} {
		t.Run(query, func(t *testing.T) {
			p := openPage(t, browser, l, "?"+query)
			p.wantResults(query)
			rate := must(strconv.ParseFloat(must(url.ParseQuery(query)).Get("false_positive_rate"), 64))
			policies := p.simulate(t, query).Policies
			for _, policy := range policies {
				holds := strings.Contains(holders, policy.Policy)
				if holds != (policy.Measured.PeakEstimatedRate <= rate) {
					t.Errorf("%s peaks at %v", policy.Policy, policy.Measured.PeakEstimatedRate)
				}
				words := fmt.Sprintf("exceeds it from %d s", policy.PassesRateAt)
				if holds {
					words = "holds"
				}
				p.want(fmt.Sprintf(`$("article.%s .verdict div").textContent == "Estimated: %s"`, policy.Policy, words))

				counts := policy.Measured
				if policy.Policy == "verify" { // whose filter is fixed's, though it drops nothing
					counts = policies[0].Measured
				}
				p.wantMeasuredRate(policy.Policy, float64(counts.Dropped)/float64(counts.NewKeys))
			}
			for _, policy := range policies[2:] {
				p.wantMemoryNote(policy.Policy, policy.Measured.PeakMemory, policy.Model.PeakMemory)
			}
			p.want(`!` + pageText + `.includes("chance alone")`)
			p.want(`(y => y > 20 && y < 125)($("line.planned").getAttribute("y1"))`) // the plot runs from 10 to 150
			p.screenshot(fmt.Sprint(rate, len(holders), ".png"), chromedp.FullScreenshot(100))
		})
	}
}

// wantMeasuredRate checks a policy's card, and its cell in the totals.
func (p page) wantMeasuredRate(policy string, want float64) {
	p.t.Helper()
	shown := strings.TrimPrefix(p.eval(fmt.Sprintf(`$("article.%s .verdict div:last-child").textContent`, policy)), "Measured overall: ")
	p.want(fmt.Sprintf(`$("#totals .%s td:nth-of-type(6)").firstChild.textContent == %q`, policy, shown))
	var got float64
	if odds, ok := strings.CutPrefix(shown, "1 in "); ok {
		got = 1 / must(strconv.ParseFloat(strings.NewReplacer("K", "e3", "M", "e6").Replace(odds), 64))
	} else {
		got = must(strconv.ParseFloat(strings.TrimSuffix(shown, "%"), 64)) / 100
	}
	if math.Abs(got-want) > 0.05*want {
		p.t.Errorf("%s shows %s for %v", policy, shown, want)
	}
}

func (p page) wantMemoryNote(policy string, measured, model int) {
	p.t.Helper()
	cell := fmt.Sprintf(`$("#totals .%s td:nth-of-type(5)")`, policy)
	comparison := "more than"
	if measured < model {
		comparison = "less than"
	}
	want := fmt.Sprintf("Here %s takes %s, %s the model's %s. ", policy, p.eval(cell+".firstChild.textContent"), comparison, p.eval(cell+".lastChild.textContent"))
	p.want(fmt.Sprintf(`$("#memory-%s").textContent == %q`, policy, want))
}

func TestTheLabsAxesAreWholeAndInOneUnit(t *testing.T) {
	browser, l := openBrowser(t), startLab(t)
	for _, query := range []string{
		"expected_items=10000&bits_per_item=2&hash_functions=1&candidates_per_second=100",
		"expected_items=10000&bits_per_item=4&hash_functions=2&candidates_per_second=100",
		"false_positive_rate=0.00001&expected_items=5000000&candidates_per_second=100",
		"false_positive_rate=0.00002",
		"false_positive_rate=1e-9&expected_items=10000",
	} {
		p := openPage(t, browser, l, "?run_seconds=20&"+query)
		p.await(isDone)
		p.want(`[...document.querySelectorAll("svg text")].every((text) => text.getBBox().x >= 0)`)
		p.want(`[...document.querySelectorAll("svg")].every((plot) => !(plot.textContent.includes("%") && plot.textContent.includes("1 in")))`)
		p.want(`!/NaN|Infinity|undefined/.test($("main").innerHTML)`)
	}
}
