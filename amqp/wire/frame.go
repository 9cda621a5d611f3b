package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ProtocolHeader opens a connection. It is also the answer to any other opening.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// FrameType says what a frame's payload is.
type FrameType uint8

// The frame types.
const (
	FrameMethod    FrameType = 1
	FrameHeader    FrameType = 2
	FrameBody      FrameType = 3
	FrameHeartbeat FrameType = 8
)

// Sizes in bytes. A frame-max counts a whole frame, overhead included.
const (
	FramePrefix    = 7                            // Type, channel and payload size.
	FrameOverhead  = FramePrefix + 1              // The prefix and the end marker.
	HeaderOverhead = FrameOverhead + headerPrefix // A content header frame, less its properties.
	MinFrameMax    = 4096

	headerPrefix = 12 // Class, weight and body size.
)

const frameEnd = 0xCE

// Ways in which a frame can be bad. Each calls for FrameError.
var (
	ErrFrameType     = errors.New("unknown frame type")
	ErrFrameTooLarge = errors.New("frame too large")
	ErrFrameEnd      = errors.New("invalid frame end marker")
	ErrHeader        = errors.New("malformed content header")
)

// ErrHeaderClass is a content header of a class other than basic. It calls for UnexpectedFrame.
var ErrHeaderClass = errors.New("content header is not of class basic")

// Frame is one frame. Its payload aliases the bytes it was parsed from.
type Frame struct {
	Type    FrameType
	Channel uint16
	Payload []byte
}

// ParseFrame reads the frame at the start of b and returns its whole size.
//
// If size > len(b), the frame is incomplete: f is empty, and the caller should
// try again once it has size bytes. size never exceeds frameMax, and a bad type
// or size is reported as soon as the prefix is there.
func ParseFrame(b []byte, frameMax int) (f Frame, size int, err error) {
	if len(b) < FramePrefix {
		return Frame{}, FrameOverhead, nil
	}
	kind := FrameType(b[0])
	if (kind < FrameMethod || kind > FrameBody) && kind != FrameHeartbeat {
		return Frame{}, 0, fmt.Errorf("%w %d", ErrFrameType, kind)
	}
	claimed := int64(binary.BigEndian.Uint32(b[3:])) + FrameOverhead
	if claimed > int64(frameMax) {
		return Frame{}, 0, fmt.Errorf("%w: %d bytes, and frame-max is %d", ErrFrameTooLarge, claimed, frameMax)
	}
	size = int(claimed)
	if size > len(b) {
		return Frame{}, size, nil
	}
	if b[size-1] != frameEnd {
		return Frame{}, 0, ErrFrameEnd
	}
	return Frame{kind, binary.BigEndian.Uint16(b[1:]), b[FramePrefix : size-1 : size-1]}, size, nil
}

// ParseHeader reads the payload of a content header frame. properties aliases
// it, starts with the property flags, and is not checked further.
func ParseHeader(payload []byte) (bodySize uint64, properties []byte, err error) {
	if len(payload) < headerPrefix+2 {
		return 0, nil, ErrHeader
	}
	if binary.BigEndian.Uint16(payload) != ClassBasic {
		return 0, nil, ErrHeaderClass
	}
	return binary.BigEndian.Uint64(payload[4:]), payload[headerPrefix:], nil
}

func appendPrefix(dst []byte, kind FrameType, channel uint16, size int) []byte {
	return append(dst, byte(kind), byte(channel>>8), byte(channel), byte(size>>24), byte(size>>16), byte(size>>8), byte(size))
}

// AppendFrame adds a frame of any type.
func AppendFrame(dst []byte, kind FrameType, channel uint16, payload []byte) []byte {
	return append(append(appendPrefix(dst, kind, channel, len(payload)), payload...), frameEnd)
}

// AppendHeartbeat adds a heartbeat frame.
func AppendHeartbeat(dst []byte) []byte { return AppendFrame(dst, FrameHeartbeat, 0, nil) }

// AppendHeader adds a content header frame. A header cannot be split, so the
// caller checks that HeaderOverhead+len(properties) fits the peer's frame-max.
func AppendHeader(dst []byte, channel uint16, bodySize uint64, properties []byte) []byte {
	dst = appendPrefix(dst, FrameHeader, channel, headerPrefix+len(properties))
	dst = binary.BigEndian.AppendUint64(append(dst, 0, ClassBasic, 0, 0), bodySize)
	return append(append(dst, properties...), frameEnd)
}

// AppendBody adds body in as many frames as frameMax calls for, and none if it
// is empty. frameMax is at least MinFrameMax.
func AppendBody(dst []byte, channel uint16, body []byte, frameMax int) []byte {
	for len(body) > 0 {
		n := min(len(body), max(frameMax, MinFrameMax)-FrameOverhead)
		dst, body = AppendFrame(dst, FrameBody, channel, body[:n]), body[n:]
	}
	return dst
}

// AppendContent adds the header and body frames that follow a method with content.
func AppendContent(dst []byte, channel uint16, properties, body []byte, frameMax int) []byte {
	return AppendBody(AppendHeader(dst, channel, uint64(len(body)), properties), channel, body, frameMax)
}
