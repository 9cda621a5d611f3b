package catalog

import "fmt"

// The AMQP reply codes that an Error may carry.
const (
	ContentTooLarge    uint16 = 311
	NoRoute            uint16 = 312
	ConnectionForced   uint16 = 320
	AccessRefused      uint16 = 403
	NotFound           uint16 = 404
	ResourceLocked     uint16 = 405
	PreconditionFailed uint16 = 406
	FrameError         uint16 = 501
	SyntaxError        uint16 = 502
	CommandInvalid     uint16 = 503
	ChannelError       uint16 = 504
	UnexpectedFrame    uint16 = 505
	ResourceError      uint16 = 506
	NotAllowed         uint16 = 530
	NotImplemented     uint16 = 540
	InternalError      uint16 = 541
)

// Error is a refusal that a client can be told about.
type Error struct {
	Code uint16 // an AMQP reply code
	Text string // without the code's name; may exceed the 255 bytes of an AMQP reply text
}

// Errorf returns an Error with a formatted text.
func Errorf(code uint16, format string, a ...any) *Error {
	return &Error{Code: code, Text: fmt.Sprintf(format, a...)}
}

func (e *Error) Error() string { return e.Text }
