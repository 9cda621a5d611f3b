package message

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// Message is one message. Its stored form, with every length a uvarint, is:
//
//	length of the rest
//	length, exchange
//	length, key
//	length<<1 | dead-lettered, properties
//	body
type Message struct {
	Exchange   []byte
	Key        []byte
	Properties []byte // Property flags and values, as on the wire.
	Body       []byte

	// DeadLettered is set by DeadLetter. It tells an x-death header that the
	// broker wrote from one that a publisher copied from an earlier delivery.
	DeadLettered bool
}

// ErrMalformed means that bytes are not a stored message.
var ErrMalformed = errors.New("stored message is malformed")

// Size is the number of bytes that Append adds.
func (m *Message) Size() int {
	n := m.contentSize()
	return uvarintSize(n) + n
}

func (m *Message) contentSize() int {
	return uvarintSize(len(m.Exchange)) + len(m.Exchange) +
		uvarintSize(len(m.Key)) + len(m.Key) +
		uvarintSize(len(m.Properties)<<1) + len(m.Properties) + len(m.Body)
}

func uvarintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// Append adds the stored form of m to dst.
func Append(dst []byte, m *Message) []byte {
	dst = binary.AppendUvarint(dst, uint64(m.contentSize()))
	dst = append(binary.AppendUvarint(dst, uint64(len(m.Exchange))), m.Exchange...)
	dst = append(binary.AppendUvarint(dst, uint64(len(m.Key))), m.Key...)
	marked := uint64(len(m.Properties)) << 1
	if m.DeadLettered {
		marked |= 1
	}
	dst = append(binary.AppendUvarint(dst, marked), m.Properties...)
	return append(dst, m.Body...)
}

// Parse reads the first message of b into m, which then aliases b.
func Parse(b []byte, m *Message) (rest []byte, err error) {
	b, rest, ok := cut(b, 0)
	if !ok {
		return nil, ErrMalformed
	}
	if m.Exchange, b, ok = cut(b, 0); !ok {
		return nil, ErrMalformed
	}
	if m.Key, b, ok = cut(b, 0); !ok {
		return nil, ErrMalformed
	}
	if m.Properties, m.Body, ok = cut(b, 1); !ok {
		return nil, ErrMalformed
	}
	m.DeadLettered = b[0]&1 != 0
	return rest, nil
}

// Skip passes over the first n messages of b, reading only their lengths.
func Skip(b []byte, n int) (rest []byte, err error) {
	for range n {
		var ok bool
		if _, b, ok = cut(b, 0); !ok {
			return nil, ErrMalformed
		}
	}
	return b, nil
}

// cut splits off the bytes counted by a leading length, whose low flagBits bits
// are not part of the count.
func cut(b []byte, flagBits uint) (part, rest []byte, ok bool) {
	if len(b) == 0 {
		return nil, nil, false
	}
	n, width := uint64(b[0]), 1
	if n >= 0x80 {
		n, width = binary.Uvarint(b)
	}
	n >>= flagBits & 1
	if width <= 0 || n > uint64(len(b)-width) {
		return nil, nil, false
	}
	end := width + int(n)
	return b[width:end:end], b[end:], true
}
