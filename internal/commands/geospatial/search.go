package geospatial

import (
	"github.com/trellis-store/trellis/internal/commands/collection"
	"github.com/trellis-store/trellis/internal/commands/sortedsets"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/geo"
	"github.com/trellis-store/trellis/internal/keysort"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/zset"
)

// A match is a member inside the area.
type match struct {
	handle   zset.Handle
	score    float64
	distance float64 // In the query's unit.
}

// A workspace is the memory that a search needs.
type workspace struct {
	matches, arranged []match
	sorter            keysort.Sorter
}

// search returns the handler for a search command.
func search(pool *collection.Pool[workspace], f searchForm) func(*engine.Call) error {
	return func(c *engine.Call) error {
		w := pool.Get()
		err := f.run(c, w)
		pool.Put(w, cap(w.matches))
		return err
	}
}

func (f searchForm) run(c *engine.Call, w *workspace) (err error) {
	q, key, event := query{searchForm: f}, 1, "georadiusstore"
	if f.center == inOptions && f.stores {
		q.destinationAt, key, event = 1, 2, "geosearchstore"
	}
	if q.set, err = sortedsets.Read(c, c.Args[key]); err != nil {
		return err
	}
	if err := q.parse(c, key); err != nil {
		return err
	}
	w.matches = q.find(w.matches[:0])
	matches := q.arrange(w)
	for _, m := range matches {
		q.set.PrefetchHandle(m.handle)
	}
	if q.destinationAt == 0 {
		q.reply(c.Reply, matches)
		return nil
	}
	entries := make([]zset.Entry, len(matches))
	for i, m := range matches {
		if entries[i] = (zset.Entry{Member: q.set.Member(m.handle), Score: m.score}); q.storeDist {
			entries[i].Score = m.distance
		}
	}
	sortedsets.Store(c, c.Args[q.destinationAt], new(zset.Workspace).Sorted(entries), event)
	return nil
}

func (q *query) area() geo.Area {
	if q.shape == box {
		return geo.Box(q.point, q.width*q.unitMeters, q.height*q.unitMeters)
	}
	return geo.Circle(q.point, q.width*q.unitMeters)
}

// find appends the members inside the area. It reads scores only.
func (q *query) find(matches []match) []match {
	if q.set.Len() == 0 {
		return matches
	}
	var room [geo.MaxSpans]geo.Span
	area := q.area()
	spans := area.AppendSpans(room[:0])
	for _, span := range spans {
		q.set.PrefetchPlace(nil, span.Min)
	}
	for _, span := range spans {
		for handle, score := range q.set.Scores(q.set.CountBelow(span.Min, false), q.set.Len()) {
			if score >= span.Max {
				break
			}
			if meters, inside := area.Contains(geo.FromScore(score)); inside {
				matches = append(matches, match{handle, score, meters / q.unitMeters})
				if q.anyMatches && int64(len(matches)) == q.count {
					return matches
				}
			}
		}
	}
	return matches
}

// arrange sorts and limits the matches. A count without ANY asks for the nearest.
func (q *query) arrange(w *workspace) []match {
	matches := w.matches
	if !q.sorted && (q.count == 0 || q.anyMatches) {
		return matches
	}
	n := len(matches)
	if q.count > 0 {
		n = int(min(int64(n), q.count))
	}
	w.sorter.Reset(len(matches))
	for _, m := range matches {
		if q.farthestFirst {
			m.distance = -m.distance
		}
		w.sorter.Add(keysort.FloatKey(m.distance))
	}
	w.arranged = w.arranged[:0]
	for _, item := range w.sorter.Sort(0, n, nil) {
		w.arranged = append(w.arranged, matches[item.Index])
	}
	return w.arranged
}

func (q *query) reply(w *resp.Writer, matches []match) {
	details := q.details()
	w.Array(len(matches))
	for _, m := range matches {
		if details > 0 {
			w.Array(1 + details)
		}
		w.Bulk(q.set.Member(m.handle))
		if q.withDist {
			replyDistance(w, m.distance)
		}
		if q.withHash {
			w.Int64(int64(m.score))
		}
		if q.withCoord {
			replyPoint(w, geo.FromScore(m.score))
		}
	}
}
