package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

var (
	//go:embed lab.html
	labHTML string
	//go:embed lab.css
	labCSS string
	//go:embed lab_view.js
	labViewJS string
	//go:embed lab_form.js
	labFormJS string

	labJS = labViewJS + labFormJS
)

const (
	// maxRuns bounds the lab's processor time and memory.
	maxRuns = 2

	// writeTimeout is for each write, however long the run before it.
	writeTimeout = 10 * time.Second

	// progressType, in Accept, asks for lines of progress ahead of the result.
	progressType = "application/x-ndjson"
)

type labServer struct {
	defaults workload
	hostname string // as given in -addr
	loopback bool
	page     []byte
	runs     chan struct{}
}

func serveLab(ctx context.Context, c console, addr string, defaults workload) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -addr, such as 127.0.0.1:0", err)
	}
	defer listener.Close()
	hostname, _, _ := net.SplitHostPort(addr)
	lab, err := newLabServer(defaults, hostname, listener.Addr().(*net.TCPAddr).IP.IsLoopback())
	if err != nil {
		return err
	}
	fmt.Fprintf(c.out, "The lab is at http://%s/\n", listener.Addr())
	server := &http.Server{Handler: lab, ReadTimeout: 10 * time.Second, WriteTimeout: writeTimeout, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); err != http.ErrServerClosed {
		return err
	}
	return nil
}

func newLabServer(defaults workload, hostname string, loopback bool) (*labServer, error) {
	var page bytes.Buffer
	err := template.Must(template.New("lab").Parse(labHTML)).Execute(&page, map[string]any{
		"Parameters": defaults.parameters(), "Style": template.CSS(labCSS), "Script": template.JS(labJS),
	})
	return &labServer{defaults, hostname, loopback, page.Bytes(), make(chan struct{}, maxRuns)}, err
}

func (s *labServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	handle := map[string]http.HandlerFunc{"/": s.servePage, "/api/simulate": s.serveRun, "/healthz": serveHealth}[r.URL.Path]
	switch {
	case !s.knowsHost(r.Host):
		http.Error(w, "unknown Host header; use the address that the lab printed", http.StatusForbidden)
	case handle == nil:
		http.NotFound(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "use GET", http.StatusMethodNotAllowed)
	default:
		handle(w, r)
	}
}

// knowsHost stops a web page from reaching the lab through a name of its own
// that resolves to this machine.
func (s *labServer) knowsHost(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || !s.loopback
	}
	return strings.EqualFold(host, "localhost") || host != "" && strings.EqualFold(host, s.hostname)
}

func (s *labServer) servePage(w http.ResponseWriter, _ *http.Request) {
	source := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; connect-src 'self'; img-src data:; frame-ancestors 'none'; style-src "+source(labCSS)+"; script-src "+source(labJS))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Write(s.page)
}

func serveHealth(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *labServer) serveRun(w http.ResponseWriter, r *http.Request) {
	work, err := s.defaults.withQuery(r.URL.RawQuery)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case s.runs <- struct{}{}:
	default:
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("%d runs are in progress; try again shortly", maxRuns), http.StatusTooManyRequests)
		return
	}
	// The run gives up its turn however slowly its client reads, and the client
	// cannot queue another behind it.
	w.Header().Set("Connection", "close")
	run := &labRun{seconds: len(policies) * work.RunSeconds, finished: make(chan struct{})}
	go func() {
		run.result, run.err = simulate(r.Context(), work, &run.secondsDone)
		<-s.runs
		close(run.finished)
	}()
	if r.Header.Get("Accept") == progressType {
		run.replyWithProgress(w)
	} else {
		run.reply(w)
	}
}

// A labRun is a simulation that is under way.
type labRun struct {
	seconds     int // of all policies together
	secondsDone atomic.Int64

	finished chan struct{} // closed once the rest is set
	result   simulation
	err      error
}

func (run *labRun) reply(w http.ResponseWriter) {
	<-run.finished
	if run.err != nil {
		http.Error(w, run.err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	sendLine(w, run.result)
}

// replyWithProgress ends with the result or an error. The status has gone by then.
func (run *labRun) replyWithProgress(w http.ResponseWriter) {
	w.Header().Set("Content-Type", progressType)
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			share := float64(run.secondsDone.Load()) / float64(run.seconds)
			if err := sendLine(w, map[string]float64{"progress": share}); err != nil {
				return
			}
		case <-run.finished:
			if run.err != nil {
				sendLine(w, map[string]string{"error": run.err.Error()})
			} else {
				sendLine(w, run.result)
			}
			return
		}
	}
}

func sendLine(w http.ResponseWriter, value any) error {
	response := http.NewResponseController(w)
	response.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err := json.NewEncoder(w).Encode(value); err != nil {
		return err
	}
	return response.Flush()
}

func (w workload) withQuery(query string) (workload, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return w, err
	}
	texts := map[string]string{}
	for name, list := range values {
		texts[name] = strings.Join(list, ",") // a repeated parameter is ambiguous, and fails as a list would
	}
	return w.with(texts)
}
