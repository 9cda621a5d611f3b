package raftlog

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// pin is a counted reference to a blob, with the place of the blob's first byte.
type pin struct {
	space spaceID
	ref   Ref
	count int64
	at    position
}

func parsePin(k, v []byte) pin {
	return pin{
		space: spaceID(be.Uint64(k[1:])),
		ref: Ref{
			Index: be.Uint64(k[sectionPrefixBytes:]), Offset: be.Uint32(k[sectionPrefixBytes+8:]),
			Term: be.Uint64(v), Length: be.Uint32(v[8:]),
		},
		count: int64(be.Uint64(v[12:])),
		at:    position(be.Uint64(v[20:])),
	}
}

// pinRange says that a segment may hold pinned blobs of these entries. It is how a rewrite finds
// them, for the price of one key per batch rather than one per pin.
type pinRange struct {
	space       spaceID
	first, last uint64
}

func (r pinRange) key(segment uint32) []byte {
	return be.AppendUint64(be.AppendUint64(be.AppendUint64(numberedKey(prefixRange, segment), uint64(r.space)), r.first), r.last)
}

func parsePinRange(k []byte) pinRange {
	return pinRange{space: spaceID(be.Uint64(k[5:])), first: be.Uint64(k[13:]), last: be.Uint64(k[21:])}
}

// pinEdit is a batch that changes pins, and with them the segments' live bytes. It needs stateMu
// from start to finish.
type pinEdit struct {
	batch
	store   *Store
	usage   map[uint32]int64
	ranges  map[uint32]pinRange
	reader  *pebble.Iterator
	scratch []byte
}

func (s *Store) editPins(b batch) *pinEdit {
	return &pinEdit{batch: b, store: s, usage: map[uint32]int64{}, ranges: map[uint32]pinRange{}}
}

// find returns a pin as it was before the edit. It is fastest in key order.
func (e *pinEdit) find(space spaceID, ref Ref) (p pin, ok bool, err error) {
	if e.reader == nil {
		bounds := pebble.IterOptions{LowerBound: []byte{prefixSpace}, UpperBound: []byte{prefixSpace + 1}}
		if e.reader, err = e.store.db.NewIter(&bounds); err != nil {
			return p, false, err
		}
	}
	e.scratch = appendPinKey(e.scratch[:0], space, ref.Index, ref.Offset)
	if !e.reader.SeekGE(e.scratch) || !bytes.Equal(e.reader.Key(), e.scratch) {
		return p, false, e.reader.Error()
	}
	value, err := e.reader.ValueAndErr()
	if err != nil {
		return p, false, err
	}
	p = parsePin(e.scratch, value)
	return p, p.ref == ref, nil
}

// account counts a blob into or out of its segment. The frame that a rewrite would give it is
// included, or a segment full of tiny rewritten blobs would look sparse for ever.
func (e *pinEdit) account(p pin, sign int64) {
	e.usage[p.at.segment()] += sign * (frameBytes + int64(p.ref.Length))
}

// add writes a pin that is new to its segment.
func (e *pinEdit) add(p pin) {
	e.account(p, 1)
	r, ok := e.ranges[p.at.segment()]
	if ok && r.space != p.space {
		e.set(r.key(p.at.segment()), nil)
		ok = false
	}
	if !ok {
		r = pinRange{p.space, p.ref.Index, p.ref.Index}
	}
	e.ranges[p.at.segment()] = pinRange{p.space, min(r.first, p.ref.Index), max(r.last, p.ref.Index)}
	e.update(p)
}

// endRanges keeps the pins added so far apart from later ones, so that no range spans the
// unrelated entries between them.
func (e *pinEdit) endRanges() {
	for segment, r := range e.ranges {
		e.set(r.key(segment), nil)
	}
	clear(e.ranges)
}

// update writes a pin's count, and removes the pin at zero.
func (e *pinEdit) update(p pin) {
	key := appendPinKey(e.scratch[:0], p.space, p.ref.Index, p.ref.Offset)
	if p.count == 0 {
		e.scratch = key
		e.account(p, -1)
		e.delete(key)
		return
	}
	b := be.AppendUint32(be.AppendUint64(key, p.ref.Term), p.ref.Length)
	b = be.AppendUint64(be.AppendUint64(b, uint64(p.count)), uint64(p.at))
	e.set(b[:len(key)], b[len(key):])
	e.scratch = b
}

func (e *pinEdit) closeReader() {
	if e.reader != nil {
		_ = e.reader.Close() // find has reported its errors.
	}
}

func (e *pinEdit) discard() {
	e.closeReader()
	e.batch.discard()
}

// commit applies the edit, along with the index: a checkpoint must never be ahead of its log.
func (e *pinEdit) commit() error {
	s := e.store
	e.closeReader()
	e.endRanges()
	s.mu.Lock()
	for number, delta := range e.usage {
		seg := s.segmentAt(startOf(number))
		seg.pinBytes += delta
		e.set(numberedKey(prefixUsage, number), be.AppendUint64(nil, uint64(seg.pinBytes)))
	}
	s.stageIndex(e.batch)
	s.mu.Unlock()
	return s.commit(e.batch, pebble.NoSync)
}
