package persist

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/table"
	"github.com/trellis-store/trellis/internal/values"
)

// prefetchDistance is how many entries ahead a loader starts to fetch a bucket.
const prefetchDistance = 12

// LoadSnapshot hands the chunks of keys to a goroutine for each core.
func (l *loader) LoadSnapshot(file *snapshot.File) error {
	ctx, fail := context.WithCancelCause(l.ctx)
	defer fail(nil)
	chunks := make(chan snapshot.Chunk, 4*l.e.Cores())
	var workers sync.WaitGroup
	for i := range l.e.Cores() {
		workers.Go(func() {
			shards := l.e.Keys.Shards()
			w := &chunkLoader{loader: l, byShard: make([][]entry, shards), firstShard: i * shards / l.e.Cores()}
			w.codec.Loader.Trusted = true
			for chunk := range chunks {
				if ctx.Err() != nil {
					continue
				}
				if err := w.load(chunk); err != nil {
					fail(err)
				}
			}
		})
	}
	for ctx.Err() == nil {
		chunk, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil && chunk.Kind == snapshot.Keys {
			chunks <- chunk
		} else if err == nil {
			err = l.loadPreamble(chunk, file.Size)
		}
		if err != nil {
			fail(err)
		}
	}
	close(chunks)
	workers.Wait()
	return context.Cause(ctx)
}

// loadPreamble loads one of the chunks that come before the keys.
func (l *loader) loadPreamble(chunk snapshot.Chunk, fileSize int64) error {
	var reader snapshot.Reader
	reader.Reset(chunk)
	body, err := io.ReadAll(&reader)
	if err != nil {
		return err
	}
	return l.e.Exclusively(nil, func(*engine.Call) error {
		if chunk.Kind == snapshot.Sizes {
			l.presize(body, fileSize)
			return nil
		}
		name, saved, ok := cutCounted(body)
		if !ok {
			return chunk.Damage(errBadEntry.Error())
		}
		states := l.e.States()
		i := slices.IndexFunc(states, func(s engine.State) bool { return s.Name() == string(name) })
		if i < 0 {
			return fmt.Errorf("the snapshot holds %q, which this build does not know: use a newer Trellis", name)
		}
		if err := states[i].Restore(saved); err != nil {
			return fmt.Errorf("restoring %s: %w", name, err)
		}
		return nil
	})
}

func (l *loader) presize(sizes []byte, fileSize int64) {
	keyspace, most := l.e.Keys, uint64(fileSize)/4 // No entry is shorter.
	for db, keys := range snapshot.EachSize(sizes) {
		if db >= uint64(keyspace.Databases()) || keys > most {
			continue
		}
		most -= keys
		for shard := range keyspace.Shards() {
			keyspace.Store(shard, int(db)).Table.Reserve(int(keys) / keyspace.Shards())
		}
	}
}

// A chunkLoader is one goroutine's state.
type chunkLoader struct {
	*loader
	reader     snapshot.Reader
	codec      values.Codec
	byShard    [][]entry
	firstShard int // Differs between loaders, to keep them out of each other's way.
	cell       cell.Cell
}

func (w *chunkLoader) load(chunk snapshot.Chunk) error {
	if chunk.DB >= w.e.Keys.Databases() {
		return fmt.Errorf("the snapshot holds database %d: raise the databases setting", chunk.DB)
	}
	w.reader.Reset(chunk)
	load := w.loadBatch
	if chunk.Count == 1 && chunk.Size > snapshot.BlockSize {
		load = w.loadLarge
	}
	if err := load(chunk); err != nil {
		if readErr := w.reader.Err(); readErr != nil {
			return readErr
		}
		if errors.Is(err, format.ErrCorrupt) || w.ctx.Err() != nil {
			return err
		}
		return chunk.Damage(err.Error())
	}
	w.progress.keys.Add(int64(chunk.Count))
	return nil
}

func (w *chunkLoader) loadBatch(chunk snapshot.Chunk) error {
	body, err := w.reader.ViewAll()
	if err != nil {
		return err
	}
	for len(body) > 0 {
		var e entry
		if e, body, err = cutEntry(body); err != nil {
			return err
		}
		e.hash = table.Hash(e.key)
		shard := w.e.Keys.ShardOf(e.hash)
		w.byShard[shard] = append(w.byShard[shard], e)
	}
	for i := range w.byShard {
		shard := (w.firstShard + i) % len(w.byShard)
		entries := w.byShard[shard]
		if len(entries) == 0 {
			continue
		}
		err := w.e.WithShards(1<<shard, nil, func(c *engine.Call) error {
			return w.insertAll(c, w.e.Keys.Store(shard, chunk.DB), entries)
		})
		if err != nil {
			return err
		}
		w.byShard[shard] = entries[:0]
	}
	return w.advance(chunk.Size)
}

func (w *chunkLoader) insertAll(c *engine.Call, store *cell.Store, entries []entry) error {
	stamp := c.Policy().FirstStamp(c.NowMs())
	for i := range min(prefetchDistance, len(entries)) {
		store.Table.PrefetchBucket(entries[i].hash)
	}
	for i := range entries {
		if ahead := i + prefetchDistance; ahead < len(entries) {
			store.Table.PrefetchBucket(entries[ahead].hash)
		}
		e := &entries[i]
		if err := w.open(store, e, stamp); err != nil {
			return err
		}
		rest, err := w.codec.Load(&w.cell, e.value)
		if err := w.finish(e, rest, err); err != nil {
			return err
		}
	}
	return nil
}

// loadLarge streams a chunk's only value, so that its bytes are never all in memory.
func (w *chunkLoader) loadLarge(chunk snapshot.Chunk) error {
	in := bufio.NewReader(w)
	e, err := readEntryHead(in, chunk.Size)
	if err != nil {
		return err
	}
	e.hash = table.Hash(e.key)
	shard := w.e.Keys.ShardOf(e.hash)
	return w.e.WithShards(1<<shard, nil, func(c *engine.Call) error {
		if err := w.open(w.e.Keys.Store(shard, chunk.DB), &e, c.Policy().FirstStamp(c.NowMs())); err != nil {
			return err
		}
		rest, err := w.codec.Read(&w.cell, in)
		return w.finish(&e, rest, err)
	})
}

// Read reads the current chunk, and counts it as progress.
func (w *chunkLoader) Read(p []byte) (int, error) {
	n, err := w.reader.Read(p)
	if err != nil {
		return n, err
	}
	return n, w.advance(int64(n))
}

func (w *chunkLoader) open(store *cell.Store, e *entry, stamp uint32) error {
	if store.Open(&w.cell, e.key, e.hash, cell.None); w.cell.Exists() {
		return fmt.Errorf("the key %.100q comes twice", e.key)
	}
	w.cell.FirstAccess = stamp
	return nil
}

func (w *chunkLoader) finish(e *entry, rest []byte, err error) error {
	if err == nil && len(rest) > 0 {
		err = errBadEntry
	}
	if err != nil {
		return fmt.Errorf("the value of %.100q: %w", e.key, err)
	}
	if e.expireAtMs != 0 {
		w.cell.SetExpireAtMs(e.expireAtMs)
	}
	return nil
}
