package main

import (
	"encoding/json"
	"math"
	"strings"
	"sync/atomic"
	"testing"
)

func wantNear(t *testing.T, what string, got, want int64, tolerance float64) {
	t.Helper()
	if math.Abs(float64(got-want)) > tolerance*float64(want) {
		t.Errorf("%s: got %d, want about %d", what, got, want)
	}
}

func TestDefaultRunShowsEachPolicysCost(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates the whole default workload")
	}
	w := defaultWorkload
	s, err := simulate(t.Context(), w, new(atomic.Int64))
	must(t, err)
	trusting, verifying, growing, forgetting := s.Policies[0], s.Policies[1], s.Policies[2], s.Policies[3]

	// 117,600 is the integral of (1 - exp(-5n / 2,000,000))^5 over 787,200 keys.
	// The other figures are from telemetry-sh/bloom-filter-saturation-lab's
	// model, which adds up to 3% of jitter and leaves dropped keys out of n.
	wantNear(t, "fixed, measured", trusting.Measured.Dropped, 117600, 0.015)
	wantNear(t, "fixed, model", trusting.Model.Dropped, 117600, 0.015)
	wantNear(t, "verify, measured", verifying.Measured.BackendReads, 289021, 0.015)
	wantNear(t, "verify, model", verifying.Model.BackendReads, 289021, 0.015)
	wantNear(t, "scalable, model", growing.Model.Dropped, 5551, 0.04)
	wantNear(t, "rotating, model", forgetting.Model.Dropped, 7008, 0.04)
	wantNear(t, "rotating, missed repeats", forgetting.Measured.MissedRepeats, forgetting.Model.MissedRepeats, 0.1)

	if verifying.Measured.Dropped != 0 || growing.Model.PeakLayers != 3 || forgetting.Model.Rotations != 7 || forgetting.Measured.Rotations != 7 {
		t.Errorf("%+v\n%+v\n%+v", verifying.Measured, growing.Model, forgetting.Measured)
	}
	// 250,000 keys take 38.1 s to arrive, and a log-normal's mean is its median times exp(sigma^2 / 2).
	if at := trusting.PassesRateAt; at < 38 || at > 40 || growing.PassesRateAt != 0 || forgetting.PassesRateAt != 0 {
		t.Errorf("the planned rate is passed at %d, %d and %d s", at, growing.PassesRateAt, forgetting.PassesRateAt)
	}
	wantNear(t, "verify, seconds", round(verifying.Measured.VerifySeconds), round(289021*0.014/3.2*1.133), 0.015)
	for _, o := range s.Policies {
		if len(o.Timeline) != w.RunSeconds || o.Measured.NewKeys != trusting.Measured.NewKeys || (o.Measured.MissedRepeats > 0) != (o.Policy == rotating) {
			t.Errorf("%s: %d seconds, %+v", o.Policy, len(o.Timeline), o.Measured)
		}
		if (o.Policy == scalable || o.Policy == rotating) && o.Measured.PeakRate > w.plannedRate() {
			t.Errorf("%s reached a rate of %v", o.Policy, o.Measured.PeakRate)
		}
		for _, d := range o.Decisions {
			if checked := o.Policy == verify && d.Verdict != acceptedNew; checked != (d.Authority == "backend") || checked != (d.VerifyMs > 0) {
				t.Errorf("%s: %+v", o.Policy, d)
			}
		}
	}
}

func TestTheSameParametersGiveTheSameBytes(t *testing.T) {
	args := []string{"lab", "-json", "-candidates-per-second", "1000", "-expected-items", "10000", "-run-seconds", "20"}
	first := invoke("", args...).want(t, 0, `{"config":{"candidates_per_second":1000,`, `"policy":"rotating"`, `"verdict":"false positive caught"`).out
	wantContent(t, invoke("", args...).out, first)
	if _, policies, _ := strings.Cut(first, `"policies"`); strings.HasSuffix(invoke("", append(args, "-seed", "2")...).out, policies) {
		t.Error("the seed changes nothing")
	}
}

func TestEveryCornerOfTheFilterParametersRuns(t *testing.T) {
	for corner := range 32 {
		pick := func(bit, low, high int) int { return []int{low, high}[corner>>bit&1] }
		w := workload{100, pick(0, 10, 99), 10000, 0, float64(pick(1, 2, 48)), pick(2, 1, 30), 20, pick(3, 10, 120), pick(4, 40, 90), 1, 1}
		s, err := simulate(t.Context(), w, new(atomic.Int64))
		must(t, err)
		_, err = json.Marshal(s) // refuses NaN and infinities
		must(t, err)
	}
}

func TestThePeakRateIsTheHighestThatWasObserved(t *testing.T) {
	w, err := defaultWorkload.withQuery("candidates_per_second=100&expected_items=10k&run_seconds=300")
	must(t, err)
	s, err := simulate(t.Context(), w, new(atomic.Int64))
	must(t, err)
	peak := 0.0
	for _, m := range s.Policies[0].Timeline {
		peak = max(peak, float64(m.Measured.Dropped)/float64(m.Measured.NewKeys))
	}
	if got := s.Policies[0].Measured; got.PeakRate != peak || got.PeakEstimatedRate == peak {
		t.Errorf("got %+v, want %v", got, peak)
	}
}

func TestBitsAndHashesFollowFromARate(t *testing.T) {
	args := []string{"lab", "-json", "-run-seconds", "20", "-candidates-per-second", "100", "-false-positive-rate"}
	invoke("", append(args, "0.01")...).want(t, 0, `"bits_per_item":9.59,"hash_functions":7`, "NewBloomFilter(250000, 0.01)")
	for _, rate := range []string{"1e-9", "0.3"} {
		invoke("", append(args, rate)...).want(t, 0)
	}
	invoke("", append(args, "NaN")...).want(t, 2, "from 1e-09 to 0.3")
	invoke("", append(args, "0.01", "-hash-functions", "3")...).want(t, 2, "not both")
}
