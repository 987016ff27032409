package info

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/process"
	"github.com/trellis-store/trellis/internal/version"
)

// A Reporter makes one engine's INFO sections.
type Reporter struct {
	e     *engine.Engine
	runID string
	// Rates are measured from the earlier of two samples, which reports take as they come.
	earlier, later sample
}

type sample struct {
	at                                time.Duration
	commands, inputBytes, outputBytes int64
}

// NewReporter returns a Reporter for an engine.
func NewReporter(e *engine.Engine) *Reporter {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return &Reporter{e: e, runID: hex.EncodeToString(id[:])}
}

type part struct {
	name   string
	report func(*Section)
}

func (r *Reporter) parts() []part {
	return []part{
		{"Server", r.server}, {"Clients", r.clients}, {"Memory", r.memory}, {"Persistence", func(*Section) {}},
		{"Stats", r.stats}, {"Replication", r.replication}, {"CPU", cpu}, {"Modules", modules},
		{"Commandstats", r.commandStats}, {"Errorstats", r.errorStats}, {"Latencystats", r.latencyStats},
		{"Cluster", func(s *Section) { s.add("cluster_enabled", "0") }}, {"Keyspace", r.keyspace},
	}
}

func count(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

func (r *Reporter) server(s *Section) {
	executable, _ := os.Executable() // Left empty where the system does not say.
	uptime := int64(r.e.Uptime().Seconds())
	s.add("redis_version", version.Redis)
	s.add("trellis_version", version.Trellis)
	s.add("redis_git_sha1", "00000000")
	s.add("redis_git_dirty", "0")
	s.add("redis_build_id", "trellis-"+version.Trellis)
	s.add("redis_mode", "standalone")
	s.add("os", runtime.GOOS+" "+runtime.GOARCH)
	s.addInt("arch_bits", strconv.IntSize)
	s.add("go_version", runtime.Version())
	s.addInt("process_id", int64(os.Getpid()))
	s.add("run_id", r.runID)
	s.addInt("tcp_port", r.e.Config.Port.Load())
	s.addInt("server_time_usec", r.e.Now().UnixMicro())
	s.addInt("uptime_in_seconds", uptime)
	s.addInt("uptime_in_days", uptime/(24*3600))
	s.addInt("cores", int64(r.e.Cores()))
	s.add("executable", executable)
	s.add("config_file", r.e.Config.File)
}

func (r *Reporter) clients(s *Section) {
	var blocked, tracking, subscribed, watching, watched, mostInput, mostOutput int64
	clients := r.e.Clients()
	for _, cl := range clients {
		keys, _ := cl.Watched()
		blocked += count(cl.Suspension() != nil)
		tracking += count(cl.Tracking != nil)
		subscribed += count(cl.Subscriptions.Load() > 0)
		watching, watched = watching+count(keys > 0), watched+int64(keys)
		mostInput, mostOutput = max(mostInput, int64(cl.Unexecuted())), max(mostOutput, cl.Unsent())
	}
	s.addInt("connected_clients", int64(len(clients)))
	s.addInt("maxclients", r.e.Config.MaxClients.Load())
	s.addInt("client_recent_max_input_buffer", mostInput)
	s.addInt("client_recent_max_output_buffer", mostOutput)
	s.addInt("blocked_clients", blocked)
	s.addInt("tracking_clients", tracking)
	s.addInt("pubsub_clients", subscribed)
	s.addInt("watching_clients", watching)
	awaited, onAnyChange := r.e.AwaitedKeys()
	s.addInt("total_blocking_keys", awaited)
	s.addInt("total_blocking_keys_on_nokey", onAnyChange)
	s.addInt("total_watched_keys", watched)
}

func (r *Reporter) memory(s *Section) {
	m := measure(r.e)
	for _, size := range []struct {
		name  string
		bytes int64
	}{
		{"used_memory", m.used}, {"used_memory_rss", m.resident}, {"used_memory_peak", m.peak},
		{"used_memory_runtime", m.runtime}, {"maxmemory", r.e.Config.MaxMemory.Load()},
	} {
		s.addInt(size.name, size.bytes)
		s.add(size.name+"_human", humanBytes(size.bytes))
	}
	s.add("maxmemory_policy", r.e.Config.MaxMemoryPolicy.String())
	s.addInt("used_memory_dataset", m.used-m.pinned)
	s.addf("mem_fragmentation_ratio", "%.2f", m.fragmentation())
	s.addInt("mem_fragmentation_bytes", m.slack)
	s.addInt("mem_not_counted_for_evict", m.pinned)
	s.addInt("mem_clients_normal", m.clients)
	s.add("mem_allocator", "trellis")
	s.addInt("lazyfree_pending_objects", int64(r.e.Keys.Trash()))
}

func (r *Reporter) stats(s *Section) {
	stats, connections := r.e.Stats(), &r.e.Connections
	now := sample{at: r.e.Uptime(), inputBytes: stats.InputBytes, outputBytes: stats.OutputBytes}
	for _, command := range stats.Commands {
		now.commands += command.Calls
	}
	var errorReplies int64
	for _, n := range stats.Errors {
		errorReplies += n
	}
	if now.at-r.later.at >= 100*time.Millisecond {
		r.earlier, r.later = r.later, now
	}
	perSecond := func(change int64) float64 { return float64(max(change, 0)) / max(now.at-r.earlier.at, 1).Seconds() }
	s.addInt("total_connections_received", connections.Accepted.Load())
	s.addInt("total_commands_processed", now.commands)
	s.addf("instantaneous_ops_per_sec", "%.0f", perSecond(now.commands-r.earlier.commands))
	s.addInt("total_net_input_bytes", stats.InputBytes)
	s.addInt("total_net_output_bytes", stats.OutputBytes)
	s.addf("instantaneous_input_kbps", "%.2f", perSecond(now.inputBytes-r.earlier.inputBytes)/1024)
	s.addf("instantaneous_output_kbps", "%.2f", perSecond(now.outputBytes-r.earlier.outputBytes)/1024)
	s.addInt("rejected_connections", connections.Rejected.Load())
	s.addInt("expired_keys", stats.Expired)
	s.addInt("expired_subkeys", stats.ExpiredParts)
	s.addInt("evicted_keys", stats.Evicted)
	s.addInt("keyspace_hits", stats.Hits)
	s.addInt("keyspace_misses", stats.Misses)
	s.addInt("total_error_replies", errorReplies)
	s.addInt("client_query_buffer_limit_disconnections", stats.InputLimitDisconnects)
	s.addInt("client_output_buffer_limit_disconnections", connections.OutputLimitDisconnects.Load())
}

func (r *Reporter) replication(s *Section) {
	role := "master"
	if r.e.Following() {
		role = "slave"
	}
	s.add("role", role)
	s.addInt("connected_slaves", 0)
	s.add("master_replid", r.runID)
	s.addInt("master_repl_offset", 0)
}

func cpu(s *Section) {
	user, system := process.CPU()
	s.addf("used_cpu_sys", "%.6f", system.Seconds())
	s.addf("used_cpu_user", "%.6f", user.Seconds())
}

func modules(s *Section) {
	s.addf("module", "name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]", version.JSONModule, version.JSON)
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (r *Reporter) commandStats(s *Section) {
	for id, stats := range r.e.Stats().Commands {
		if stats.Calls+stats.Rejected > 0 {
			s.addf("cmdstat_"+r.e.Commands()[id].WireName(), "calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				stats.Calls, stats.Time.Microseconds(), micros(stats.Time)/float64(max(stats.Calls, 1)), stats.Rejected, stats.Failed)
		}
	}
}

// Scripts choose their own error codes, which must not pass for INFO's punctuation.
var plainCode = strings.NewReplacer(":", "_", "#", "_", ",", "_", "=", "_")

func (r *Reporter) errorStats(s *Section) {
	counts := r.e.Stats().Errors
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		s.addf("errorstat_"+plainCode.Replace(code), "count=%d", counts[code])
	}
}

func (r *Reporter) latencyStats(s *Section) {
	percentiles := r.e.Config.LatencyPercentiles.Get()
	if !r.e.Config.LatencyTracking.Load() || len(percentiles) == 0 {
		return
	}
	for id, stats := range r.e.Stats().Commands {
		if stats.Latency == nil {
			continue
		}
		var values []string
		for _, text := range percentiles {
			p, _ := strconv.ParseFloat(text, 64) // The setting has checked it.
			values = append(values, fmt.Sprintf("p%g=%.3f", p, micros(stats.Latency.Percentile(p))))
		}
		s.add("latency_percentiles_usec_"+r.e.Commands()[id].WireName(), strings.Join(values, ","))
	}
}

func (r *Reporter) keyspace(s *Section) {
	for db := range r.e.Keys.Databases() {
		if keys, expiring := r.e.Keys.Count(db); keys > 0 {
			s.addf("db"+strconv.Itoa(db), "keys=%d,expires=%d,avg_ttl=%d", keys, expiring, r.e.Keys.AverageTTLMs(db, r.e.NowMs()))
		}
	}
}
