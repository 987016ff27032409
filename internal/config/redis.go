package config

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// inertDefaults lists Redis's settings that have no effect here, as name=default.
// Names that share a default, joined by commas, are aliases of one another. The
// default gives the type; a bar after it allows any text.
const inertDefaults = `
active-defrag-cycle-max=25
active-defrag-cycle-min=1
active-defrag-ignore-bytes=100mb
active-defrag-max-scan-fields=1000
active-defrag-threshold-lower=10
active-defrag-threshold-upper=100
active-expire-effort=1
activedefrag=no
activerehashing=yes
always-show-logo=no
aof-load-corrupt-tail-max-size=0b
aof-load-truncated=yes
aof-rewrite-cpulist,aof_rewrite_cpulist=
aof-rewrite-incremental-fsync=yes
aof-timestamp-enabled=no
aof-use-rdb-preamble=yes
array-slice-size=4096
array-sparse-kmax=10
array-sparse-kmin=5
bgsave-cpulist,bgsave_cpulist=
bio-cpulist,bio_cpulist=
cluster-allow-pubsubshard-when-down=yes
cluster-allow-reads-when-down=no
cluster-allow-replica-migration=yes
cluster-announce-bus-port=0
cluster-announce-hostname=
cluster-announce-human-nodename=
cluster-announce-ip=
cluster-announce-port=0
cluster-announce-tls-port=0
cluster-compatibility-sample-ratio=0
cluster-config-file=nodes.conf
cluster-link-sendbuf-limit=0b
cluster-migration-barrier=1
cluster-node-timeout=15000
cluster-port=0
cluster-preferred-endpoint-type=ip
cluster-replica-no-failover,cluster-slave-no-failover=no
cluster-replica-validity-factor,cluster-slave-validity-factor=10
cluster-require-full-coverage=yes
cluster-slot-migration-handoff-max-lag-bytes=1mb
cluster-slot-migration-write-pause-timeout=10000
cluster-slot-stats-enabled=no
crash-log-enabled=yes
crash-memcheck-enabled=yes
disable-thp=yes
dynamic-hz=yes
enable-debug-command=no|
enable-module-command=no|
enable-protected-configs=no|
hash-max-listpack-entries,hash-max-ziplist-entries=512
hash-max-listpack-value,hash-max-ziplist-value=64b
hide-user-data-from-log=no
hz=10
ignore-warnings=
io-threads=1
io-threads-do-reads=no
jemalloc-bg-thread=yes
key-memory-histograms=no
lazyfree-lazy-eviction=no
lazyfree-lazy-expire=no
lazyfree-lazy-server-del=no
lazyfree-lazy-user-del=no
lazyfree-lazy-user-flush=no
list-compress-depth=0
list-max-listpack-size,list-max-ziplist-size=-2
locale-collate=
lookahead=16
max-new-connections-per-cycle=10
max-new-tls-connections-per-cycle=1
maxmemory-eviction-tenacity=10
min-replicas-max-lag,min-slaves-max-lag=10
no-appendfsync-on-rewrite=no
oom-score-adj-values=0 200 800
proc-title-template={title} {listen-addr} {server-mode}
propagation-error-behavior=ignore
rdb-del-sync-files=no
rdb-save-incremental-fsync=yes
rdbchecksum=yes
rdbcompression=yes
repl-backlog-size=1mb
repl-backlog-ttl=3600
repl-disable-tcp-nodelay=no
repl-diskless-load=disabled
repl-diskless-sync=yes
repl-diskless-sync-delay=5
repl-diskless-sync-max-replicas=0
repl-ping-replica-period,repl-ping-slave-period=10
repl-timeout=60
replica-announce-ip,slave-announce-ip=
replica-announce-port,slave-announce-port=0
replica-announced=yes
replica-full-sync-buffer-limit=0b
replica-ignore-disk-write-errors=no
replica-ignore-maxmemory,slave-ignore-maxmemory=yes
replica-lazy-flush,slave-lazy-flush=no
replica-priority,slave-priority=100
sanitize-dump-payload=yes|
server-cpulist,server_cpulist=
set-max-intset-entries=512
set-max-listpack-entries=128
set-max-listpack-value=64b
set-proc-title=yes
shutdown-timeout=10
stream-idmp-duration=100
stream-idmp-maxsize=100
stream-node-max-bytes=4kb
syslog-facility=local0
syslog-ident=redis
tcp-backlog=511
tls-client-cert-file=
tls-client-key-file=
tls-dh-params-file=
tls-prefer-server-ciphers=no
tls-session-cache-size=20480
tls-session-cache-timeout=300
tls-session-caching=yes
vset-force-single-threaded-execution=no
zset-max-listpack-entries,zset-max-ziplist-entries=128
zset-max-listpack-value,zset-max-ziplist-value=64b
`

// fixedSettings are Redis's settings whose other values ask for something that
// Trellis would not do, and that it would be unsafe to ignore.
var fixedSettings = []struct{ names, only, advice string }{
	{"bind-source-addr", "", "outgoing connections use the system's routes"},
	{"cluster-enabled", "no", "Trellis runs as a single server"},
	{"daemonize", "no", "Trellis runs in the foreground; use a service manager"},
	{"maxmemory-clients", "0", "use client-total-buffer-limit"},
	{"min-replicas-to-write,min-slaves-to-write", "0", "Trellis has no replicas"},
	{"oom-score-adj", "no", "set it in the service manager"},
	{"rename-command", "", "forbid commands with ACL rules"},
	{"replica-read-only,slave-read-only", "yes", "a follower refuses writes"},
	{"replica-serve-stale-data,slave-serve-stale-data", "yes", "a follower serves the data that it has"},
	{"shutdown-on-sigint", "default", "a signal stops the server as SHUTDOWN does"},
	{"shutdown-on-sigterm", "default", "a signal stops the server as SHUTDOWN does"},
	{"socket-mark-id", "0", "sockets are not marked"},
	{"syslog-enabled", "no", "the log goes to standard error or to logfile"},
	{"tls-auth-clients-user", "off", "clients name their user with AUTH"},
	{"tls-ciphers", "", "Go's cipher suites are used; tls-protocols can require TLS 1.3"},
	{"tls-ciphersuites", "", "Go's cipher suites are used"},
	{"tls-cluster", "no", "Trellis runs as a single server"},
	{"tls-key-file-pass,tls-client-key-file-pass", "", "give tls-key-file a key that is not encrypted"},
	{"tls-replication", "no", "REPLICAOF does not use TLS"},
}

func redisOnlySettings() (settings []*Setting) {
	add := func(names string, s Setting) {
		for name := range strings.SplitSeq(names, ",") {
			settings = append(settings, &Setting{name, s.Value, s.Default, s.Traits, s.Doc})
		}
	}
	for line := range strings.Lines(strings.TrimSpace(inertDefaults)) {
		names, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		traits := Inert | Live
		if strings.HasSuffix(names, "-file") || strings.HasPrefix(names, "enable-") {
			traits = Inert // Nobody should be led to think that CONFIG SET moved a file or opened a door.
		}
		add(names, Setting{Value: valueLike(text), Default: strings.TrimSuffix(text, "|"), Traits: traits})
	}
	for _, f := range fixedSettings {
		value := new(Text).checkedBy(func(text string) error {
			if !strings.EqualFold(text, f.only) {
				return errors.New("not supported: " + f.advice)
			}
			return nil
		})
		traits := Fixed | Live
		if strings.HasSuffix(f.names, "-pass") {
			traits |= Secret
		}
		add(f.names, Setting{Value: value, Default: f.only, Traits: traits, Doc: f.advice})
	}
	return settings
}

// valueLike returns a Value of the type that a default is written in.
func valueLike(text string) Value {
	if text == "yes" || text == "no" {
		return new(Bool)
	}
	if _, err := strconv.Atoi(text); err == nil {
		return new(Int).between(math.MinInt64, math.MaxInt64)
	}
	if _, err := ParseSize(text); err == nil {
		return new(Int).bytesFrom(0)
	}
	return new(Text)
}
