//go:build go1.22
// +build go1.22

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
	"slices"
	"strings"
	"time"
)

var (
	//go:embed lab.html
	labHTML string
	//go:embed lab.css
	labCSS string
	//go:embed lab.js
	labJS string
)

// maxRuns bounds the lab's processor time and memory.
const maxRuns = 2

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
	server := &http.Server{Handler: lab, ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute}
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
		defer func() { <-s.runs }()
	default:
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("%d runs are in progress; try again shortly", maxRuns), http.StatusTooManyRequests)
		return
	}
	result, err := simulate(r.Context(), work)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(result)
}

func (w workload) withQuery(query string) (workload, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return w, err
	}
	parameters := w.parameters()
	for name, texts := range values {
		i := slices.IndexFunc(parameters, func(p parameter) bool { return p.Name == name })
		if i < 0 {
			return w, fmt.Errorf("unknown parameter %.50q", name)
		}
		// A repeated parameter is ambiguous, and fails as a list would.
		if err := parameters[i].set(strings.Join(texts, ",")); err != nil {
			return w, err
		}
	}
	return w, nil
}
