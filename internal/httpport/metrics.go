package httpport

import (
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/version"
)

// fromInfo maps lines of INFO to metrics. A name that ends in _total is a counter's.
var fromInfo = map[string]struct{ name, help string }{
	"uptime_in_seconds":           {"uptime_seconds", "Time since the start."},
	"connected_clients":           {"connected_clients", "Open connections."},
	"maxclients":                  {"max_clients", "The maxclients setting."},
	"blocked_clients":             {"blocked_clients", "Clients whose command is waiting."},
	"pubsub_clients":              {"subscribed_clients", "Clients with a subscription."},
	"tracking_clients":            {"tracking_clients", "Clients that keep a cache."},
	"used_memory":                 {"memory_used_bytes", "Memory that counts against maxmemory."},
	"used_memory_peak":            {"memory_peak_bytes", "The most of that so far."},
	"maxmemory":                   {"memory_max_bytes", "The maxmemory setting; 0 is no limit."},
	"mem_fragmentation_bytes":     {"memory_slack_bytes", "Unused room in pages that hold data."},
	"mem_clients_normal":          {"memory_client_buffers_bytes", "Buffered input and output."},
	"loading":                     {"loading", "Whether data is being loaded."},
	"rdb_changes_since_last_save": {"changes_since_snapshot", "Changes since the last snapshot."},
	"rdb_last_save_time":          {"last_snapshot_timestamp_seconds", "When the last snapshot ended, or else the start."},
	"rdb_last_bgsave_status":      {"last_snapshot_ok", "Whether the last snapshot succeeded."},
	"aof_enabled":                 {"log_enabled", "Whether writes are logged."},
	"aof_last_write_status":       {"log_ok", "Whether the log can be written."},
	"total_connections_received":  {"connections_total", "Connections accepted."},
	"rejected_connections":        {"rejected_connections_total", "Connections refused."},
	"total_net_input_bytes":       {"received_bytes_total", "Bytes of requests."},
	"total_net_output_bytes":      {"sent_bytes_total", "Bytes of replies."},
	"keyspace_hits":               {"keyspace_hits_total", "Reads that found their key."},
	"keyspace_misses":             {"keyspace_misses_total", "Reads that did not find their key."},
	"expired_keys":                {"expired_keys_total", "Keys deleted at their deadline."},
	"evicted_keys":                {"evicted_keys_total", "Keys deleted to stay under maxmemory."},
	"acl_access_denied_auth":      {"failed_logins_total", "Wrong names or passwords."},

	"client_output_buffer_limit_disconnections": {"slow_client_disconnections_total", "Clients closed for not reading."},
}

// Describe implements prometheus.Collector. It names nothing, as labels come and go.
func (*store) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *store) Collect(out chan<- prometheus.Metric) {
	var b batch
	if err := s.exclusively(func(*engine.Call) error { s.gather(&b); return nil }); err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	for _, build := range b {
		out <- build()
	}
}

// A batch holds figures as functions that make metrics, which can run once the store is free again.
type batch []func() prometheus.Metric

// describe takes labels as a name and a value, or nothing.
func describe(name, help string, label []string) *prometheus.Desc {
	labels := prometheus.Labels{}
	if label != nil {
		labels[label[0]] = strings.ToValidUTF8(label[1], "?")
	}
	return prometheus.NewDesc("trellis_"+name, help, nil, labels)
}

func (b *batch) add(name, help string, value float64, label ...string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	*b = append(*b, func() prometheus.Metric {
		return prometheus.MustNewConstMetric(describe(name, help, label), kind, value)
	})
}

func (s *store) gather(b *batch) {
	b.add("build_info", "The version, as a label.", 1, "version", version.Trellis)
	for _, section := range s.reporter.Sections(func(name string) bool { return name == "stats" || !strings.HasSuffix(name, "stats") }) {
		for _, field := range section.Fields {
			if metric, wanted := fromInfo[field.Name]; wanted {
				b.add(metric.name, metric.help, numberOf(field.Value))
			}
		}
	}
	for db := range s.e.Keys.Databases() {
		if keys, expiring := s.e.Keys.Count(db); keys > 0 || db == 0 {
			b.add("keys", "Keys in a database.", float64(keys), "db", strconv.Itoa(db))
			b.add("expiring_keys", "Keys with a deadline.", float64(expiring), "db", strconv.Itoa(db))
		}
	}
	stats := s.e.Stats()
	errors := map[string]int64{}
	for code, n := range stats.Errors {
		errors[strings.ToValidUTF8(code, "?")] += n // Scripts choose their own codes.
	}
	for code, n := range errors {
		b.add("errors_total", "Error replies by code.", float64(n), "code", code)
	}
	for id, command := range stats.Commands {
		if command.Calls+command.Rejected > 0 {
			b.addCommand([]string{"command", s.e.Commands()[id].WireName()}, command)
		}
	}
}

// numberOf reads a number, or a status as 1 for "ok" and 0 otherwise.
func numberOf(text string) float64 {
	if text == "ok" {
		return 1
	}
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func (b *batch) addCommand(label []string, stats engine.CommandStats) {
	b.add("commands_total", "Commands run.", float64(stats.Calls), label...)
	b.add("commands_failed_total", "Commands that ran and answered an error.", float64(stats.Failed), label...)
	b.add("commands_rejected_total", "Commands refused before they ran.", float64(stats.Rejected), label...)
	if stats.Latency == nil {
		return
	}
	*b = append(*b, func() prometheus.Metric {
		// These bounds, from about a microsecond to about a second, are also the engine's.
		var calls uint64
		buckets, bound := map[float64]uint64{}, time.Duration(1<<10)
		for i, n := range stats.Latency {
			if calls += uint64(n); stats.Latency.UpperBound(i) == bound && bound <= 1<<30 {
				buckets[bound.Seconds()], bound = calls, bound*4
			}
		}
		desc := describe("command_duration_seconds", "Time that commands took, waiting aside.", label)
		return prometheus.MustNewConstHistogram(desc, calls, stats.Time.Seconds(), buckets)
	})
}
