package folder

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
)

// Check verifies every checksum of the data in dir and tells out what it finds.
// Damage gives an error that matches [format.ErrCorrupt], unless repair is set:
// then Check copies the files to a subfolder and keeps only what is provably good.
func Check(fsys vfs.FS, dir string, repair bool, out io.Writer) error {
	c := checker{Folder: &Folder{fs: fsys, dir: dir}, out: out, now: time.Now()}
	if err := c.list(); err != nil {
		return err
	}
	if len(c.snapshots)+len(c.segments) == 0 {
		return fmt.Errorf("%s holds no Trellis data", dir)
	}
	// A backup on a read-only disk cannot be locked, and need not be.
	if err := c.acquire(); err != nil && (repair || errors.Is(err, vfs.ErrLocked)) {
		return err
	}
	defer c.Close()
	if err := errors.Join(c.list(), c.checkSnapshot(), c.checkLog()); err != nil {
		return err
	}
	switch {
	case !c.snapshotDamaged && c.log.Damage == nil:
		c.say("%s is sound.", dir)
		return nil
	case !repair:
		return fmt.Errorf("%s holds %w: restore a backup, or add --repair to keep what is good", dir, format.ErrCorrupt)
	}
	return c.repair()
}

type checker struct {
	*Folder
	out io.Writer
	now time.Time

	snapshot        format.Header
	snapshotDamaged bool
	positionLost    bool // The snapshot's header is damaged, so the log cannot be placed.
	good            []snapshot.Chunk
	file            *snapshot.File
	keys, goodKeys  uint64 // keys is 0 if the count is lost.
	log             *wal.End
}

func (c *checker) Close() {
	if c.file != nil {
		_ = c.file.Close() // It was only read.
	}
	_ = c.Folder.Close()
}

func (c *checker) say(text string, args ...any) { _, _ = fmt.Fprintf(c.out, text+"\n", args...) }

// noteDamage reports err if it is damage to the snapshot, and otherwise returns it.
func (c *checker) noteDamage(err error) error {
	if !errors.Is(err, format.ErrCorrupt) {
		return err
	}
	c.snapshotDamaged = true
	c.say("%v", err)
	return nil
}

func (c *checker) checkSnapshot() (err error) {
	number := newest(c.snapshots)
	if number == 0 {
		return nil
	}
	path := format.Snapshot.Path(c.dir, number)
	if c.file, err = snapshot.Open(c.fs, path); err != nil {
		if err := c.noteDamage(err); err != nil {
			return err
		}
		c.positionLost = true
		if c.file, err = snapshot.OpenAs(c.fs, path, c.segmentHeader(number)); err != nil {
			return err
		}
	}
	c.snapshot = c.file.Header
	var reader snapshot.Reader
	for {
		chunk, err := c.file.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = c.checkChunk(&reader, chunk)
		}
		if err := c.noteDamage(err); err != nil {
			return err
		}
	}
	c.say("%s: %d keys are good, as of %s", path, c.goodKeys, c.snapshotTime())
	return nil
}

func (c *checker) snapshotTime() string {
	return time.UnixMilli(c.snapshot.TimeMs).UTC().Format(time.RFC3339)
}

// segmentHeader returns a segment's header, which holds all that is needed to
// read the snapshot of the same number, or else one under which nothing is good.
func (c *checker) segmentHeader(number uint64) format.Header {
	path := format.Segment.Path(c.dir, number)
	if file, err := c.fs.Open(path); err == nil {
		defer vfs.Release(file)
		if header, err := format.ReadHeader(file, path); err == nil {
			return header
		}
	}
	return format.Header{Number: number}
}

func (c *checker) checkChunk(reader *snapshot.Reader, chunk snapshot.Chunk) error {
	reader.Reset(chunk)
	if chunk.Kind == snapshot.Sizes {
		body, err := io.ReadAll(reader)
		for _, keys := range snapshot.EachSize(body) {
			c.keys += keys
		}
		return err
	}
	if _, err := io.Copy(io.Discard, reader); err != nil {
		return err
	}
	c.good = append(c.good, chunk)
	c.goodKeys += uint64(chunk.Count)
	return nil
}

func (c *checker) checkLog() (err error) {
	if c.positionLost {
		c.log = &wal.End{}
		return nil
	}
	if c.log, err = c.readLog(c.snapshot, func([][]byte, int64) error { return nil }); err != nil {
		return err
	}
	if c.log.Damage != nil {
		c.say("%v", c.log.Damage)
	}
	if c.log.Number == 0 {
		return nil
	}
	path := format.Segment.Path(c.dir, c.log.Number)
	c.say("%s: %d records are good, up to offset %d", path, c.log.Position-c.snapshot.Position, c.log.Offset)
	if c.log.Damage == nil && c.log.TailSize > 0 {
		c.say("%s: the %d bytes after that are a torn tail, which the next start sets aside", path, c.log.TailSize)
	}
	return nil
}

func (c *checker) repair() error {
	backup, err := c.NewSubfolder("before-repair", c.now)
	if err != nil {
		return err
	}
	for _, path := range c.paths(^uint64(0)) {
		if err := vfs.CopyRange(c.fs, path, filepath.Join(backup, filepath.Base(path)), 0, -1); err != nil {
			return err
		}
	}
	c.say("Copied the files, as they were, to %s.", backup)

	if c.snapshotDamaged || c.log.Number == 0 {
		return c.keepGoodChunks()
	}
	if _, err := wal.Settle(c.logAfter(c.snapshot), c.log, ""); err != nil {
		return err
	}
	c.say("Repaired. The data is as it was after record %d. Dropped all later writes (%s).",
		c.log.Position, c.lostRecords(c.log.Position))
	return nil
}

func (c *checker) lostRecords(kept uint64) string {
	if c.log.Beyond <= kept {
		return "if there were any"
	}
	return fmt.Sprintf("at least %d records", c.log.Beyond-kept)
}

// keepGoodChunks replaces everything with a snapshot of the good chunks. The log
// goes too: replayed over missing keys, it would make values that never existed.
func (c *checker) keepGoodChunks() error {
	c.current = max(newest(c.snapshots), newest(c.segments))
	c.store = c.snapshot.Store
	segment, header, err := c.NextSegment(false, c.now)
	if err != nil {
		return err
	}
	if err := segment.Close(); err != nil {
		return err
	}
	_, err = c.WriteSnapshot(header, func(w *snapshot.Writer) error {
		var reader snapshot.Reader
		for _, chunk := range c.good {
			reader.Reset(chunk)
			w.Begin(chunk.Label)
			if _, err := io.Copy(w, &reader); err != nil {
				return err
			}
			if err := w.End(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c.file == nil {
		c.say("Repaired, but nothing could be kept: the log means nothing without its beginning.")
		return c.Prune()
	}
	lost := "an unknown number of keys"
	if c.keys >= c.goodKeys && (c.keys > 0 || !c.snapshotDamaged) {
		lost = fmt.Sprintf("%d keys", c.keys-c.goodKeys)
	}
	c.say("Repaired. Kept %d keys as they were at %s. Dropped %s, and all later writes (%s).",
		c.goodKeys, c.snapshotTime(), lost, c.lostRecords(c.snapshot.Position))
	err, c.file = c.file.Close(), nil
	return errors.Join(err, c.Prune())
}
