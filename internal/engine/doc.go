// Package engine runs commands against the keyspace. It knows no socket or file:
// a Client is bytes in and bytes out, and durability is a small Log interface.
//
// # Terms
//
//   - A Spec declares a command. Dispatch, locking, COMMAND and ACL derive from it.
//   - A Call is one running command, and the only thing that a handler sees.
//   - A batch is up to 64 pipelined requests, parsed and prefetched together.
//   - A gate is a lock, about one per core. Every way into the store holds one, for
//     a whole batch. Each has a worker, which owns the scratch space and counters.
//   - Exclusive work holds all gates, so it sees and may change everything:
//     any key, any client, and the engine's own plain fields.
//   - A record is the effects of one command, transaction or script, as commands
//     that give the same result whenever they are replayed.
//
// # Locks
//
// The order is gates (ascending), shards (ascending), then leaf locks such as a
// mailbox's. A command's shards are locked before its handler runs, and stay so
// until its record is in the log and the clients blocked on its keys are served.
//
// # Writing a handler
//
// Check the arguments, open keys with Call.Read or Call.Write, change the value,
// call Call.Changed, and write to Call.Reply. A returned error replaces whatever
// was written. The command is logged as sent if it changed something; if it
// depends on time or chance, state its effect with Call.Effect instead.
package engine
