package raftlog

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/hashicorp/raft"
)

const (
	frameBytes       = 28
	entryHeaderBytes = 33

	// MaxEntryBytes bounds an entry's Data and Extensions together.
	MaxEntryBytes = 1 << 30
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	be         = binary.BigEndian
)

func checksum(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

// position is a segment number and a byte offset in it. Positions order as they were written.
type position uint64

func startOf(segment uint32) position { return position(segment) << 32 }
func (p position) segment() uint32    { return uint32(p >> 32) }
func (p position) offset() int64      { return int64(uint32(p)) }

// after returns where the record that follows size bytes at p starts. Records never span
// segments: the one that reaches segmentBytes is its segment's last.
func (p position) after(size, segmentBytes int64) position {
	if p.offset()+size >= segmentBytes {
		return startOf(p.segment() + 1)
	}
	return p + position(size)
}

type recordKind uint32

const (
	// kindEntry extends its group's log when recovery finds it.
	kindEntry recordKind = 1
	// kindCopy means nothing until Pebble points at it: a scratch entry, a rewritten entry or
	// blob, or a blob from a snapshot.
	kindCopy recordKind = 2
)

// frame precedes every record's body.
type frame struct {
	kind    recordKind
	length  uint32
	bodySum uint32
	synced  position // everything before this was fsynced when the record was written
}

// frameTag starts every frame of a segment. The salt is drawn at each Open, so neither the old
// contents of a recycled file nor a message body can pass for a frame.
func frameTag(salt, segment uint32) uint32 { return salt ^ segment }

func (f frame) put(b []byte, salt uint32, at position) {
	be.PutUint32(b, frameTag(salt, at.segment()))
	be.PutUint32(b[4:], uint32(f.kind))
	be.PutUint32(b[8:], f.length)
	be.PutUint32(b[12:], f.bodySum)
	be.PutUint64(b[16:], uint64(f.synced))
	be.PutUint32(b[24:], checksum(b[:24])^uint32(at))
}

func parseFrame(b []byte, salt uint32, at position) (frame, bool) {
	if len(b) < frameBytes || be.Uint32(b) != frameTag(salt, at.segment()) || be.Uint32(b[24:]) != checksum(b[:24])^uint32(at) {
		return frame{}, false
	}
	f := frame{kind: recordKind(be.Uint32(b[4:])), length: be.Uint32(b[8:]), bodySum: storedBodySum(b), synced: position(be.Uint64(b[16:]))}
	return f, (f.kind == kindEntry || f.kind == kindCopy) && f.length <= MaxEntryBytes+entryHeaderBytes
}

func storedBodySum(record []byte) uint32 { return be.Uint32(record[12:]) }

func putEntryHeader(b []byte, group uint32, e *raft.Log) {
	var appendedAt int64
	if !e.AppendedAt.IsZero() {
		appendedAt = e.AppendedAt.UnixNano()
	}
	be.PutUint32(b, group)
	be.PutUint64(b[4:], e.Index)
	be.PutUint64(b[12:], e.Term)
	be.PutUint64(b[20:], uint64(appendedAt))
	be.PutUint32(b[28:], uint32(len(e.Data)))
	b[32] = byte(e.Type)
}

// entrySum is the checksum of an entry record's body.
func entrySum(group uint32, e *raft.Log) uint32 {
	var header [entryHeaderBytes]byte
	putEntryHeader(header[:], group, e)
	return checksum(header[:], e.Data, e.Extensions)
}

// parseEntry decodes an entry record's body, which the result aliases.
func parseEntry(body []byte) (group uint32, e raft.Log, ok bool) {
	if len(body) < entryHeaderBytes {
		return 0, e, false
	}
	rest, dataBytes := body[entryHeaderBytes:], be.Uint32(body[28:])
	if uint64(dataBytes) > uint64(len(rest)) {
		return 0, e, false
	}
	e = raft.Log{Index: be.Uint64(body[4:]), Term: be.Uint64(body[12:]), Type: raft.LogType(body[32])}
	if appendedAt := int64(be.Uint64(body[20:])); appendedAt != 0 {
		e.AppendedAt = time.Unix(0, appendedAt)
	}
	if dataBytes > 0 {
		e.Data = rest[:dataBytes:dataBytes]
	}
	if extensions := rest[dataBytes:]; len(extensions) > 0 {
		e.Extensions = extensions
	}
	return be.Uint32(body), e, true
}
