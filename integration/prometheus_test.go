package integration

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/bloomfilter/bloomfilter"
)

func exportStats(registry prometheus.Registerer, name string, stats func() bloomfilter.Stats) {
	gauge := func(metric, help string, value func() float64) {
		options := prometheus.GaugeOpts{Name: "bloomfilter_" + metric, Help: help, ConstLabels: prometheus.Labels{"filter": name}}
		registry.MustRegister(prometheus.NewGaugeFunc(options, value))
	}
	gauge("false_positive_ratio", "Chance that an absent key is reported present.", func() float64 { return stats().EstimatedFPP })
	gauge("keys", "Distinct keys held, estimated.", func() float64 { return float64(stats().ApproximateCount) })
	gauge("memory_bytes", "Memory that holds the bits.", func() float64 { return float64(stats().Bytes) })
}

func TestStatsReachPrometheus(t *testing.T) {
	wantInDocs(t, "growing.md", "prometheus_test.go", "exportStats")
	registry, filter := prometheus.NewPedanticRegistry(), must(bloomfilter.NewBloomFilter(1000, 0.01))
	exportStats(registry, "users", filter.Stats)
	exportStats(registry, "events", must(bloomfilter.NewScalableFilter(1000, 0.01)).Stats)
	must(filter.PutBatch(keyRange(0, 3)))
	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest("GET", "/metrics", nil))
	for _, want := range []string{`keys{filter="users"} 3`, `memory_bytes{filter="users"} 1200`, `false_positive_ratio{filter="events"} 0`} {
		if !strings.Contains(scrape.Body.String(), "bloomfilter_"+want+"\n") {
			t.Errorf("no %s in\n%s", want, scrape.Body)
		}
	}
}
