package raftlog

import (
	"time"

	"github.com/hashicorp/raft"
)

// cacheOverheadBytes is what a cached entry costs beside its payload.
const cacheOverheadBytes = 192

// tailCache keeps the newest entries of all groups, oldest first. The entries hang off their
// logs' slots. One that is not yet written stays whatever the limit, so no read waits for a write.
type tailCache struct {
	limit int64
	bytes int64
	items []cacheItem
}

type cacheItem struct {
	log   *Log
	entry *raft.Log
	at    position
	added time.Time
}

func cacheCost(e *raft.Log) int64 { return int64(cap(e.Data)+cap(e.Extensions)) + cacheOverheadBytes }

func (c *tailCache) add(item cacheItem) {
	c.items = append(c.items, item)
	c.bytes += cacheCost(item.entry)
}

// shrink evicts written entries that exceed the limit or were added before stale.
func (c *tailCache) shrink(written position, stale time.Time) {
	for len(c.items) > 0 {
		item := &c.items[0]
		if item.at >= written || (c.bytes <= c.limit && !item.added.Before(stale)) {
			return
		}
		if slot := item.log.slot(item.entry.Index); slot != nil && slot.cached == item.entry {
			slot.cached = nil
		}
		c.bytes -= cacheCost(item.entry)
		*item = cacheItem{}
		c.items = c.items[1:]
	}
	c.items = nil
}
