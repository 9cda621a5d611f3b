package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Method is a pointer to one of this package's method structs.
type Method interface {
	ID() MethodID
	arguments(c *codec)
}

// MethodID is a class id in the high 16 bits and a method id in the low 16.
type MethodID uint32

// Class returns the class id.
func (id MethodID) Class() uint16 { return uint16(id >> 16) }

// Method returns the method id within its class.
func (id MethodID) Method() uint16 { return uint16(id) }

// String returns a name such as "queue.declare-ok", or the two numbers of an unknown method.
func (id MethodID) String() string {
	if known, ok := methods[id]; ok {
		return known.name
	}
	return fmt.Sprintf("%d.%d", id.Class(), id.Method())
}

// Ways in which a method frame can be bad. Errors wrap one of them.
var (
	ErrUnknownMethod = errors.New("unknown method")
	ErrMalformed     = errors.New("malformed method")
)

const idSize = 4

// PeekID returns the id in a method frame's payload, or 0 if it is too short for one.
func PeekID(payload []byte) MethodID {
	if len(payload) < idSize {
		return 0
	}
	return MethodID(binary.BigEndian.Uint32(payload))
}

// ParseMethod reads the payload of a method frame.
func ParseMethod(payload []byte) (Method, error) {
	if len(payload) < idSize {
		return nil, fmt.Errorf("%w: no class and method id", ErrMalformed)
	}
	id := PeekID(payload)
	known, ok := methods[id]
	if !ok {
		return nil, fmt.Errorf("%w %s", ErrUnknownMethod, id)
	}
	m, c := known.create(), beginRead(payload)
	m.arguments(&c)
	if err := c.endRead(id); err != nil {
		return nil, err
	}
	return m, nil
}

// AppendMethod adds a whole method frame. Short strings are cut to 255 bytes.
func AppendMethod(dst []byte, channel uint16, m Method) []byte {
	c := beginWrite(dst, channel, m.ID())
	m.arguments(&c)
	return c.endWrite(len(dst))
}

func beginRead(payload []byte) codec {
	return codec{buf: payload[min(idSize, len(payload)):], reading: true}
}

func (c *codec) endRead(id MethodID) error {
	if len(c.buf) > 0 {
		c.fail(errTrailing)
	}
	if c.err != nil {
		return fmt.Errorf("%w %s: %w", ErrMalformed, id, c.err)
	}
	return nil
}

func beginWrite(dst []byte, channel uint16, id MethodID) codec {
	return codec{buf: binary.BigEndian.AppendUint32(appendPrefix(dst, FrameMethod, channel, 0), uint32(id))}
}

// endWrite finishes the frame that begins at start.
func (c *codec) endWrite(start int) []byte {
	binary.BigEndian.PutUint32(c.buf[start+3:], uint32(len(c.buf)-start-FramePrefix))
	return append(c.buf, frameEnd)
}

type methodEntry struct {
	name   string
	create func() Method
}

func entry[T any, P interface {
	*T
	Method
}](name string) methodEntry {
	return methodEntry{name, func() Method { return P(new(T)) }}
}
