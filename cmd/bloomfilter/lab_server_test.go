package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const smallRun = "/api/simulate?candidates_per_second=100&run_seconds=20"

func newTestServer(t *testing.T, hostname string, loopback bool) *labServer {
	s, err := newLabServer(defaultWorkload, hostname, loopback)
	must(t, err)
	return s
}

// request calls the handler directly, with no network.
func request(ctx context.Context, s *labServer, method, host, target string) result {
	r, w := httptest.NewRequest(method, target, nil).WithContext(ctx), httptest.NewRecorder()
	r.Host = host
	s.ServeHTTP(w, r)
	return result{status: w.Code, out: w.Body.String()}
}

func TestServerRoutesAndRefusals(t *testing.T) {
	s := newTestServer(t, "127.0.0.1", true)
	get := func(target string) result { return request(t.Context(), s, "GET", "localhost:1", target) }
	if page := get("/").want(t, 200, `name="seed" value="28411"`).out; strings.Contains(page, "src=") {
		t.Error("the page loads an asset")
	}
	get("/healthz").want(t, 200, "ok")
	wantContent(t, get(smallRun).want(t, 200).out, invoke("", "lab", "-json", "-candidates-per-second", "100", "-run-seconds", "20").out)
	get("/nothing").want(t, 404)
	request(t.Context(), s, "POST", "localhost", smallRun).want(t, 405)
	for _, value := range []string{"0", "31", "", "1.5", "x", "2&hash_functions=3"} {
		get("/api/simulate?hash_functions="+value).want(t, 400, "hash_functions", "from 1 to 30")
	}
	get("/api/simulate?typo=1").want(t, 400, "typo")
	get("/api/simulate?seed=%zz").want(t, 400, "%zz")
}

func TestServerChecksTheHostHeader(t *testing.T) {
	local, open := newTestServer(t, "", true), newTestServer(t, "lab.test", false)
	for host, want := range map[string][2]int{
		"127.0.0.1:80": {200, 200}, "[::1]:80": {200, 200}, "LOCALHOST": {200, 200}, "192.0.2.1:80": {403, 200},
		"lab.test:80": {403, 200}, "localhost.evil.test": {403, 403}, "": {403, 403},
	} {
		request(t.Context(), local, "GET", host, "/healthz").want(t, want[0])
		request(t.Context(), open, "GET", host, "/healthz").want(t, want[1])
	}
}

func TestRunsAreLimitedAndStopWhenTheClientLeaves(t *testing.T) {
	s := newTestServer(t, "", true)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for range maxRuns {
		request(gone, s, "GET", "localhost", "/api/simulate?run_seconds=300").want(t, 500, "canceled")
		s.runs <- struct{}{}
	}
	request(t.Context(), s, "GET", "localhost", smallRun).want(t, http.StatusTooManyRequests)
}

// A deafClient never reads.
type deafClient struct {
	http.ResponseWriter
	stuck chan<- struct{}
	gone  <-chan struct{}
}

func (c deafClient) Write([]byte) (int, error) {
	c.stuck <- struct{}{}
	<-c.gone
	return 0, http.ErrAbortHandler
}

func TestClientsThatNeverReadHoldNoTurn(t *testing.T) {
	s, stuck, gone := newTestServer(t, "", true), make(chan struct{}), make(chan struct{})
	defer close(gone)
	for range maxRuns {
		w := deafClient{httptest.NewRecorder(), stuck, gone}
		go s.ServeHTTP(w, httptest.NewRequest("GET", "http://localhost"+smallRun, nil))
		if <-stuck; w.Header().Get("Connection") != "close" {
			t.Error("the client can queue more runs")
		}
	}
	request(t.Context(), s, "GET", "localhost", smallRun).want(t, 200)
}

func TestARunOutlastsTheServersTimeouts(t *testing.T) {
	server := httptest.NewUnstartedServer(newTestServer(t, "", true))
	server.Config.WriteTimeout = time.Millisecond
	server.Start()
	defer server.Close()
	response, err := http.Get(server.URL + "/api/simulate?run_seconds=20")
	must(t, err)
	defer response.Body.Close()
	must(t, json.NewDecoder(response.Body).Decode(new(map[string]any)))
}

func TestARunThatFailsAfterItsProgressSendsNoSecondStatus(t *testing.T) {
	run := &labRun{seconds: 1, finished: make(chan struct{}), err: context.Canceled}
	time.AfterFunc(progressInterval*3/2, func() { close(run.finished) })
	w := httptest.NewRecorder()
	run.replyWithProgress(w)
	result{status: w.Code, out: w.Body.String()}.want(t, 200, `{"error":"context canceled"}`)
}
