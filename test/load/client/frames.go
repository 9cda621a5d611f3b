package client

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// FrameMax is the largest frame a Raw connection sends or accepts.
const FrameMax = 131072

// Frame kinds.
const (
	FrameMethod = 1
	FrameHeader = 2
	FrameBody   = 3
)

const (
	frameHead = 7
	frameEnd  = 0xCE
)

// Methods, as class and method id together. A reply's id is its request's plus one.
const (
	connectionStart   = 10<<16 | 10
	connectionStartOk = 10<<16 | 11
	connectionTune    = 10<<16 | 30
	connectionTuneOk  = 10<<16 | 31
	connectionOpen    = 10<<16 | 40
	connectionClose   = 10<<16 | 50
	ChannelOpen       = 20<<16 | 10
	channelClose      = 20<<16 | 40
	QueueDeclare      = 50<<16 | 10
	QueueDelete       = 50<<16 | 40
	BasicQos          = 60<<16 | 10
	BasicConsume      = 60<<16 | 20
	basicCancel       = 60<<16 | 30
	basicPublish      = 60<<16 | 40
	BasicDeliver      = 60<<16 | 60
	BasicGet          = 60<<16 | 70
	BasicGetOk        = 60<<16 | 71
	BasicGetEmpty     = 60<<16 | 72
	BasicAck          = 60<<16 | 80
	BasicReject       = 60<<16 | 90
	basicNack         = 60<<16 | 120
	ConfirmSelect     = 85<<16 | 10
	TxSelect          = 90<<16 | 10
	TxCommit          = 90<<16 | 20
)

var be = binary.BigEndian

// Table is a field table whose values are string, int64 or bool.
type Table map[string]any

func appendFrame(b []byte, kind byte, channel uint16, payload []byte) []byte {
	b = be.AppendUint32(be.AppendUint16(append(b, kind), channel), uint32(len(payload)))
	return append(append(b, payload...), frameEnd)
}

// encode writes a string as a short string, bytes as a long one, and numbers big-endian.
func encode(b []byte, fields ...any) []byte {
	for _, field := range fields {
		switch f := field.(type) {
		case uint8:
			b = append(b, f)
		case uint16:
			b = be.AppendUint16(b, f)
		case uint32:
			b = be.AppendUint32(b, f)
		case uint64:
			b = be.AppendUint64(b, f)
		case string:
			b = append(append(b, byte(len(f))), f...)
		case []byte:
			b = append(be.AppendUint32(b, uint32(len(f))), f...)
		case Table:
			b = encode(b, f.encode())
		default:
			panic(fmt.Sprintf("cannot encode a %T", f))
		}
	}
	return b
}

func (t Table) encode() (b []byte) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		switch v := t[name].(type) {
		case string:
			b = encode(b, name, uint8('S'), []byte(v))
		case int64:
			b = encode(b, name, uint8('l'), uint64(v))
		case bool:
			b = encode(b, name, uint8('t'), Bit(v))
		case Table:
			b = encode(b, name, uint8('F'), v)
		default:
			panic(fmt.Sprintf("cannot encode a %T in a table", v))
		}
	}
	return b
}

// Bit is a boolean as a method carries it.
func Bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// Method encodes a method frame. A field is a sized unsigned integer, a string
// (short), bytes (a long string) or a Table.
func Method(channel uint16, id uint32, fields ...any) []byte {
	return appendFrame(nil, FrameMethod, channel, encode(be.AppendUint32(nil, id), fields...))
}

// Envelope is all of a persistent message but its body.
type Envelope struct {
	Exchange, Key string
	Headers       Table
	Priority      uint8
	Expiration    string
}

// Frames encodes basic.publish and the content header, on channel 1.
func (e Envelope) Frames(bodySize int) []byte {
	const hasHeaders, hasMode, hasPriority, hasExpiration = 1 << 13, 1 << 12, 1 << 11, 1 << 8
	const basicClass, persistent = uint16(60), uint8(2)
	flags, values := uint16(hasMode), []any{}
	if len(e.Headers) > 0 {
		flags, values = flags|hasHeaders, append(values, e.Headers)
	}
	values = append(values, persistent)
	if e.Priority > 0 {
		flags, values = flags|hasPriority, append(values, e.Priority)
	}
	if e.Expiration != "" {
		flags, values = flags|hasExpiration, append(values, e.Expiration)
	}
	header := encode(encode(nil, basicClass, uint16(0), uint64(bodySize), flags), values...)
	return appendFrame(Method(1, basicPublish, uint16(0), e.Exchange, e.Key, uint8(0)), FrameHeader, 1, header)
}

// AppendBody appends body as frames on channel 1. first is the copy of the
// body's start inside out, for the caller to write a stamp into.
func AppendBody(b, body []byte) (out, first []byte) {
	const most = FrameMax - frameHead - 1
	if len(body) == 0 {
		return b, nil
	}
	at, length := len(b)+frameHead, min(len(body), most)
	for len(body) > 0 {
		n := min(len(body), most)
		b, body = appendFrame(b, FrameBody, 1, body[:n]), body[n:]
	}
	return b, b[at : at+length]
}
