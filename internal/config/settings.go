package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/trellis-store/trellis/internal/rdb"
)

// Config holds one store's settings. The table below describes each field.
type Config struct {
	Port           Int
	Bind           Words
	UnixSocket     Text
	UnixSocketPerm Text
	ProtectedMode  Bool
	RequirePass    Text
	MaxClients     Int
	IdleTimeout    Int
	TCPKeepAlive   Int

	ACLFile          Text
	ACLPubSubDefault Enum
	ACLLogLength     Int

	TLSPort        Int
	TLSCertFile    Text
	TLSKeyFile     Text
	TLSCAFile      Text
	TLSCADir       Text
	TLSAuthClients Enum
	TLSProtocols   Words

	LogLevel   Enum
	LogFile    Text
	LogFormat  Enum
	PIDFile    Text
	Supervised Enum
	HTTPPort   Int
	HTTPBind   Text

	ProtoMaxBulkLen       Int
	QueryBufferLimit      Int
	ReplyBufferLimit      Int
	TotalClientBuffer     Int
	SubscriberBufferLimit Int

	JSONMaxDepth Int
	JSONPathWork Int

	Databases        Int
	MaxMemory        Int
	MaxMemoryPolicy  Enum
	MaxMemorySamples Int
	MaxMemoryProtect Words
	LFULogFactor     Int
	LFUDecayMinutes  Int

	HLLSparseMaxBytes    Int
	StreamNodeMaxEntries Int

	Dir                   Text
	Save                  Words
	AppendOnly            Bool
	AppendFsync           Enum
	LogGrowthPercent      Int
	LogMinSize            Int
	StopWritesOnSaveError Bool

	KeyspaceEvents EventClasses
	TrackedKeys    Int

	ImportFrom     Enum
	ImportSkip     Bool
	DBFilename     Text
	AppendDirname  Text
	AppendFilename Text
	ReplicaOf      Words
	MasterUser     Text
	MasterAuth     Text
	RDBTarget      Enum

	BusyReplyThresholdMs Int
	LuaMemoryLimit       Int

	SlowLogMicros      Int
	SlowLogLength      Int
	SlowLogArgs        Int
	SlowLogArgBytes    Int
	LatencyThresholdMs Int
	LatencyTracking    Bool
	LatencyPercentiles Words

	// File is the absolute path of the configuration file, if one was loaded.
	File string
	// Users are the user directives that were loaded.
	Users []Directive
	// CurrentUsers, if set, gives the words of the user directives that Rewrite writes.
	CurrentUsers func() [][]string
	// Ignored names the directives that were given and have no effect.
	Ignored []string

	dirGiven bool

	settings []*Setting
	watchers map[Value][]func() error
}

// EvictionPolicies are the values of maxmemory-policy.
var EvictionPolicies = []string{
	"noeviction", "allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random",
	"volatile-lru", "volatile-lfu", "volatile-lrm", "volatile-random", "volatile-ttl",
}

func (c *Config) table() []*Setting {
	const maxInt = math.MaxInt32
	return []*Setting{
		{"port", c.Port.between(0, 65535), "6379", AtStart, "TCP port; 0 turns TCP off."},
		{"bind", &c.Bind, "127.0.0.1", AtStart, "Addresses to listen on. `*` is all, and a leading `-` makes one optional."},
		{"unixsocket", &c.UnixSocket, "", AtStart, "Path of a Unix socket to listen on."},
		{"unixsocketperm", c.UnixSocketPerm.checkedBy(checkMode), "700", AtStart, "Octal permissions of that socket."},
		{"protected-mode", &c.ProtectedMode, "yes", Live, "Without a password, serve only loopback and Unix clients."},
		{"requirepass", &c.RequirePass, "", Live | Secret, "Password of the default user."},
		{"maxclients", c.MaxClients.between(1, maxInt), "10000", Live, "Most connections at once."},
		{"timeout", c.IdleTimeout.between(0, maxInt), "0", Live, "Seconds after which an idle connection is closed; 0 is never."},
		{"tcp-keepalive", c.TCPKeepAlive.between(0, maxInt), "300", Live, "Seconds between TCP keep-alive probes; 0 is none."},

		{"aclfile", &c.ACLFile, "", AtStart, "File of users, for ACL LOAD and ACL SAVE."},
		{"acl-pubsub-default", c.ACLPubSubDefault.oneOf("resetchannels", "allchannels"), "resetchannels", Live, "Channels that a new user may use."},
		{"acllog-max-len", c.ACLLogLength.between(0, maxInt), "128", Live, "Most entries in ACL LOG."},

		{"tls-port", c.TLSPort.between(0, 65535), "0", AtStart, "TLS port on the `bind` addresses; 0 is none."},
		{"tls-cert-file", &c.TLSCertFile, "", AtStart, "The server's certificate chain, as PEM."},
		{"tls-key-file", &c.TLSKeyFile, "", AtStart, "Its private key, as PEM."},
		{"tls-ca-cert-file", &c.TLSCAFile, "", AtStart, "Authorities that sign client certificates, as PEM."},
		{"tls-ca-cert-dir", &c.TLSCADir, "", AtStart, "Folder of such files."},
		{"tls-auth-clients", c.TLSAuthClients.oneOf("yes", "no", "optional"), "yes", AtStart, "Whether TLS clients must show a certificate."},
		{"tls-protocols", c.TLSProtocols.checkedBy(checkTLSProtocols), "", AtStart, "`TLSv1.2`, `TLSv1.3`, or both if empty."},

		{"loglevel", c.LogLevel.oneOf("debug", "verbose", "notice", "warning", "nothing"), "notice", Live, "Least severe messages that are logged."},
		{"logfile", &c.LogFile, "", AtStart, "File to append messages to, in place of standard error."},
		{"log-format", c.LogFormat.oneOf("logfmt", "json"), "logfmt", AtStart, "Form of each message."},
		{"pidfile", &c.PIDFile, "", AtStart, "File that holds the process's ID while it runs."},
		{"supervised", c.Supervised.oneOf("no", "systemd", "auto"), "no", AtStart, "Whether to tell systemd when the server is ready."},
		{"http-port", c.HTTPPort.between(0, 65535), "0", AtStart, "Port for /metrics, /healthz and /debug/pprof; 0 is none."},
		{"http-bind", &c.HTTPBind, "127.0.0.1", AtStart, "Address of that port."},

		{"proto-max-bulk-len", c.ProtoMaxBulkLen.bytesFrom(1 << 20), "512mb", Live, "Largest request element and string value."},
		{"client-query-buffer-limit", c.QueryBufferLimit.bytesFrom(1 << 20), "1gb", Live, "Most unexecuted input of one client, queued transactions included."},
		{"client-reply-buffer-limit", c.ReplyBufferLimit.bytesFrom(64 << 10), defaultReplyLimit, Live, "Unsent replies at which a client is paused, and closed unless it reads."},
		{"client-subscriber-buffer-limit", c.SubscriberBufferLimit.bytesFrom(0), "32mb", Live, "Unsent messages at which a subscriber is closed; 0 leaves only the reply limit."},
		{"client-output-buffer-limit", &outputLimits{config: c}, defaultOutputLimits, Live, "Redis's form of the two limits above: the hard limits of the classes `normal` and `pubsub` set them."},
		{"client-total-buffer-limit", c.TotalClientBuffer.bytesFrom(1 << 20), "4gb", Live, "Most buffered input and output of all clients together."},

		{"json-max-depth", c.JSONMaxDepth.between(1, 10_000), "512", Live, "How deeply JSON arrays and objects may nest."},
		{"json-path-work", c.JSONPathWork.between(1, 1<<20), "16", Live, "Steps that a JSON path may take for each byte of its document."},

		{"databases", c.Databases.between(1, 4096), "16", AtStart, "Number of databases."},
		{"maxmemory", c.MaxMemory.bytesFrom(0), "0", Live, "Memory limit for data; 0 is none."},
		{"maxmemory-policy", c.MaxMemoryPolicy.oneOf(EvictionPolicies...), "noeviction", Live, "What to evict at the limit."},
		{"maxmemory-samples", c.MaxMemorySamples.between(1, 64), "5", Live, "Eviction looks at this many keys for each that it removes."},
		{"maxmemory-protect", &c.MaxMemoryProtect, "", Live, "Prefixes of keys that are never evicted."},
		{"lfu-log-factor", c.LFULogFactor.between(0, maxInt), "10", Live, "How slowly the LFU counter grows."},
		{"lfu-decay-time", c.LFUDecayMinutes.between(0, maxInt), "1", Live, "Idle minutes for each step that the LFU counter falls; 0 is never."},

		{"hll-sparse-max-bytes", c.HLLSparseMaxBytes.bytesFrom(0), "3000", Live, "Size past which a HyperLogLog turns dense."},
		{"stream-node-max-entries", c.StreamNodeMaxEntries.between(0, maxInt), "100", Live, "Entries per stream block, the unit of approximate trimming; 0 is as many as fit in 4 KB."},

		{"dir", &c.Dir, "./trellis-data", AtStart, "Folder that holds the data."},
		{"save", c.Save.checkedBy(checkSavePoints), "3600 1 300 100 60 10000", Live, "Pairs of seconds and changes after which a snapshot is due."},
		{"appendonly", &c.AppendOnly, "yes", Live, "Log each write before its reply."},
		{"appendfsync", c.AppendFsync.oneOf("everysec", "always", "no"), "everysec", Live, "When the log is synced to disk."},
		{"auto-aof-rewrite-percentage", c.LogGrowthPercent.between(0, maxInt), "100", Live, "Size of the log, in percent of the last snapshot, at which a new snapshot replaces it; 0 is never."},
		{"auto-aof-rewrite-min-size", c.LogMinSize.bytesFrom(0), "64mb", Live, "Size below which the log is not replaced for that reason."},
		{"stop-writes-on-bgsave-error", &c.StopWritesOnSaveError, "yes", Live, "While there is no log, refuse writes after a snapshot has failed."},

		{"notify-keyspace-events", &c.KeyspaceEvents, "", Live, "Letters of the keyspace notifications to publish."},
		{"tracking-table-max-keys", c.TrackedKeys.between(0, math.MaxInt64), "1000000", Live, "Most keys remembered for client-side caches; 0 is no limit."},

		{"import-from", c.ImportFrom.oneOf("auto", "rdb", "aof", "none"), "auto", AtStart, "Which of Redis's files to import into a folder without Trellis data."},
		{"import-skip-unsupported", &c.ImportSkip, "no", Live, "Leave out, and log, keys and changes from Redis that Trellis cannot take."},
		{"dbfilename", &c.DBFilename, "dump.rdb", AtStart, "RDB file to import, relative to dir. Trellis never writes it."},
		{"appenddirname", &c.AppendDirname, "appendonlydir", AtStart, "Folder of Redis's append-only files to import, relative to dir."},
		{"appendfilename", &c.AppendFilename, "appendonly.aof", AtStart, "Name that those files start with, or the single file of Redis 6."},
		{"replicaof", c.ReplicaOf.checkedBy(checkPrimary), "", AtStart, "Host and port of a Redis or Valkey server to follow."},
		{"slaveof", &c.ReplicaOf, "", AtStart, "Another name for `replicaof`."},
		{"masteruser", &c.MasterUser, "", Live, "User to log in as on that server."},
		{"masterauth", &c.MasterAuth, "", Live | Secret, "Password on that server."},
		{"rdb-target", c.RDBTarget.oneOf(rdb.TargetNames()...), "redis-8.8", Live, "Oldest server that must load what DUMP and SYNC write."},

		{"busy-reply-threshold", c.BusyReplyThresholdMs.between(0, maxInt), "5000", Live, "Milliseconds after which a running script gives others BUSY and can be killed; 0 is never."},
		{"lua-time-limit", &c.BusyReplyThresholdMs, "5000", Live, "Another name for `busy-reply-threshold`."},
		{"lua-memory-limit", c.LuaMemoryLimit.bytesFrom(16 << 20), "512mb", Live, "Most memory that one run of a script or function may hold."},

		{"slowlog-log-slower-than", c.SlowLogMicros.between(-1, math.MaxInt64), "10000", Live, "Microseconds from which a command counts as slow; -1 is never."},
		{"slowlog-max-len", c.SlowLogLength.between(0, maxInt), "128", Live, "Most entries in the slow log."},
		{"slowlog-entry-max-argc", c.SlowLogArgs.between(2, maxInt), "32", Live, "Most arguments that a slow log entry keeps."},
		{"slowlog-entry-max-string-len", c.SlowLogArgBytes.between(1, maxInt), "128", Live, "Most bytes that it keeps of each."},
		{"latency-monitor-threshold", c.LatencyThresholdMs.between(0, maxInt), "0", Live, "Milliseconds from which LATENCY records a command; 0 is never."},
		{"latency-tracking", &c.LatencyTracking, "yes", Live, "Report each command's latency in INFO and LATENCY HISTOGRAM."},
		{"latency-tracking-info-percentiles", c.LatencyPercentiles.checkedBy(checkPercentiles), "50 99 99.9", Live, "The percentiles that INFO reports."},
	}
}

func checkMode(text string) error {
	if _, err := strconv.ParseUint(text, 8, 9); err != nil {
		return errors.New("argument must be octal permissions such as 770")
	}
	return nil
}

func checkTLSProtocols(words []string) error {
	for _, word := range words {
		if !strings.EqualFold(word, "TLSv1.2") && !strings.EqualFold(word, "TLSv1.3") {
			return errors.New("only TLSv1.2 and TLSv1.3 are supported")
		}
	}
	return nil
}

func checkPercentiles(words []string) error {
	for _, word := range words {
		if p, err := strconv.ParseFloat(word, 64); err != nil || !(p >= 0 && p <= 100) {
			return errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
		}
	}
	return nil
}

func checkSavePoints(words []string) error {
	for _, word := range words {
		if _, err := strconv.ParseUint(word, 10, 31); err != nil || len(words)%2 != 0 {
			return errors.New("argument must be pairs of seconds and changes")
		}
	}
	return nil
}

func checkPrimary(words []string) error {
	if len(words) == 0 {
		return nil
	}
	if _, err := strconv.ParseUint(words[len(words)-1], 10, 16); err != nil || len(words) != 2 {
		return errors.New("argument must be a host and a port")
	}
	return nil
}
