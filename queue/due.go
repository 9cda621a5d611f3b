package queue

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
)

// Due says when a run expires. All of a group's runs with a deadline are
// indexed this way, so expiry finds them wherever they are in their queues.
type Due struct {
	Deadline int64
	Queue    catalog.QueueID
	IDs      span.Range
}

func (q *Queue) due(run *Run) Due { return Due{run.Deadline, q.ID, run.IDs} }

func (d Due) compare(o Due) int {
	return cmp.Or(cmp.Compare(d.Deadline, o.Deadline), cmp.Compare(d.Queue, o.Queue), cmp.Compare(d.IDs.Start, o.IDs.Start), cmp.Compare(d.IDs.End, o.IDs.End))
}

func (d Due) key() []byte {
	return key(dueKey, uint64(d.Deadline), uint64(d.Queue), d.IDs.Start, d.IDs.End)
}

// DueAfter lists, in order, up to limit deadlines that follow after. It may stop
// once it has one that is not before now. Their messages may have been settled since.
func (s *State) DueAfter(after Due, now int64, limit int) []Due {
	after.IDs.End++
	var list []Due
	s.scan(after.key(), []byte{dueKey + 1}, func(k, _ []byte) bool {
		word := func(i int) uint64 { return binary.BigEndian.Uint64(k[1+8*i:]) }
		list = append(list, Due{int64(word(0)), catalog.QueueID(word(1)), span.Range{Start: word(2), End: word(3)}})
		return len(list) < limit && list[len(list)-1].Deadline < now
	})
	stored := len(list)
	s.unstoredDue.Ascend(after, func(d Due) bool {
		list = append(list, d)
		return len(list)-stored < limit && d.Deadline < now
	})
	slices.SortFunc(list, Due.compare)
	return list[:min(len(list), limit)]
}
