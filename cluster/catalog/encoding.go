package catalog

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// commandKinds gives each command its number, which is part of the disk format.
// An encoded command is that number as a varint, and then the command's fields.
var commandKinds = []commandKind{
	kindOf[Batch](1),
	kindOf[Seed](2),
	kindOf[PutNode](3),
	kindOf[RemoveNode](4),
	kindOf[BeginSession](5),
	kindOf[RenewSession](6),
	kindOf[EndSession](7),
	kindOf[AddGroup](8),
	kindOf[PlaceGroup](9),
	kindOf[PutVhost](10),
	kindOf[DeleteVhost](11),
	kindOf[PutUser](12),
	kindOf[DeleteUser](13),
	kindOf[PutPermission](14),
	kindOf[DeletePermission](15),
	kindOf[PutTopicPermission](16),
	kindOf[DeleteTopicPermission](17),
	kindOf[PutParameter](18),
	kindOf[DeleteParameter](19),
	kindOf[PutPolicy](20),
	kindOf[DeletePolicy](21),
	kindOf[DeclareExchange](22),
	kindOf[DeleteExchange](23),
	kindOf[DeclareQueue](24),
	kindOf[DeleteQueues](25),
	kindOf[Bind](26),
	kindOf[Unbind](27),
}

type commandKind struct {
	number uint64
	// message returns nil for a command of another kind.
	message func(Command) message
	parse   func(b []byte, depth int) (Command, error)
}

func kindOf[T Command, P messageOf[T]](number uint64) commandKind {
	return commandKind{
		number: number,
		message: func(c Command) message {
			if pointer, ok := c.(P); ok {
				return pointer
			}
			if value, ok := c.(T); ok {
				return P(new(value))
			}
			return nil
		},
		parse: func(b []byte, depth int) (Command, error) {
			var c T
			err := parseAtDepth(b, P(&c), depth)
			return c, err
		},
	}
}

// Encode returns a command's stored form.
func Encode(c Command) []byte {
	for _, kind := range commandKinds {
		if m := kind.message(c); m != nil {
			return appendMessage(protowire.AppendVarint(nil, kind.number), m)
		}
	}
	panic(fmt.Sprintf("catalog: %T is not a command", c))
}

// Decode returns the command that Encode wrote. It does not keep b.
func Decode(b []byte) (Command, error) {
	c, err := decodeAtDepth(b, 0)
	if err != nil {
		return nil, fmt.Errorf("decode catalog command: %w", err)
	}
	return c, nil
}

func decodeAtDepth(b []byte, depth int) (Command, error) {
	number, n := protowire.ConsumeVarint(b)
	if n < 0 {
		return nil, protowire.ParseError(n)
	}
	if depth > maxCommandDepth {
		return nil, errors.New("batches are nested too deeply")
	}
	for _, kind := range commandKinds {
		if kind.number == number {
			return kind.parse(b[n:], depth)
		}
	}
	return nil, fmt.Errorf("unknown kind %d: a newer version of Roost may have written it", number)
}

func commands(c *codec, number protowire.Number, list *[]Command) {
	if !c.reading {
		for _, command := range *list {
			c.putBytes(number, Encode(command))
		}
	} else if c.claims(number, protowire.BytesType) {
		var command Command
		command, c.err = decodeAtDepth(c.bytes, c.depth+1)
		*list = append(*list, command)
	}
}

// AppendBinary appends the result's encoded form. It never fails.
func (r Result) AppendBinary(b []byte) ([]byte, error) { return appendMessage(b, &r), nil }

// MarshalBinary returns the result's encoded form. It never fails.
func (r Result) MarshalBinary() ([]byte, error) { return r.AppendBinary(nil) }

// UnmarshalBinary replaces the result with an encoded one.
func (r *Result) UnmarshalBinary(b []byte) error {
	*r = Result{}
	return parseMessage(b, r)
}

func (r *Result) fields(c *codec) {
	optional(c, 1, &r.Err)
	signed(c, 2, &r.Item)
	unsigned(c, 3, &r.Index)
	flag(c, 4, &r.Changed)
	flag(c, 5, &r.Created)
	unsigned(c, 6, &r.Queue)
}

func (e *Error) fields(c *codec) {
	unsigned(c, 1, &e.Code)
	text(c, 2, &e.Text)
}
