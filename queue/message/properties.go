package message

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// Flags say which properties a message has.
const (
	FlagContentType uint16 = 1 << (15 - iota)
	FlagContentEncoding
	FlagHeaders
	FlagDeliveryMode
	FlagPriority
	FlagCorrelationID
	FlagReplyTo
	FlagExpiration
	FlagMessageID
	FlagTimestamp
	FlagType
	FlagUserID
	FlagAppID
	FlagClusterID

	// undefinedFlags name no property of the basic class.
	undefinedFlags = FlagClusterID - 1
)

// MaxTTL is the longest expiration in milliseconds: ten years, as in RabbitMQ.
const MaxTTL = 10 * 365 * 24 * 60 * 60 * 1000

// ErrProperties means that a property list disagrees with its flags.
var ErrProperties = errors.New("message properties are malformed")

// Properties are those of AMQP's basic class. A field counts only if its flag
// is set. The byte strings hold at most 255 bytes.
type Properties struct {
	Flags           uint16
	ContentType     []byte
	ContentEncoding []byte
	Headers         field.Raw
	DeliveryMode    uint8
	Priority        uint8
	CorrelationID   []byte
	ReplyTo         []byte
	Expiration      []byte
	MessageID       []byte
	Timestamp       uint64
	Type            []byte
	UserID          []byte
	AppID           []byte
	ClusterID       []byte
}

// Has reports whether any property in flag is present.
func (p *Properties) Has(flag uint16) bool { return p.Flags&flag != 0 }

// Parse reads and checks property flags and values, headers included. It
// replaces all of p, which then aliases b.
func (p *Properties) Parse(b []byte) error {
	if len(b) < 2 {
		return ErrProperties
	}
	*p = Properties{Flags: binary.BigEndian.Uint16(b)}
	r := reader{rest: b[2:]}
	if p.Has(FlagContentType) {
		p.ContentType = r.take(r.number(1))
	}
	if p.Has(FlagContentEncoding) {
		p.ContentEncoding = r.take(r.number(1))
	}
	if p.Has(FlagHeaders) {
		p.Headers = r.take(r.number(4))
	}
	if p.Has(FlagDeliveryMode) {
		p.DeliveryMode = uint8(r.number(1))
	}
	if p.Has(FlagPriority) {
		p.Priority = uint8(r.number(1))
	}
	if p.Has(FlagCorrelationID) {
		p.CorrelationID = r.take(r.number(1))
	}
	if p.Has(FlagReplyTo) {
		p.ReplyTo = r.take(r.number(1))
	}
	if p.Has(FlagExpiration) {
		p.Expiration = r.take(r.number(1))
	}
	if p.Has(FlagMessageID) {
		p.MessageID = r.take(r.number(1))
	}
	if p.Has(FlagTimestamp) {
		p.Timestamp = r.number(8)
	}
	if p.Has(FlagType) {
		p.Type = r.take(r.number(1))
	}
	if p.Has(FlagUserID) {
		p.UserID = r.take(r.number(1))
	}
	if p.Has(FlagAppID) {
		p.AppID = r.take(r.number(1))
	}
	if p.Has(FlagClusterID) {
		p.ClusterID = r.take(r.number(1))
	}
	if r.truncated || len(r.rest) > 0 || p.Has(undefinedFlags) {
		return ErrProperties
	}
	return p.Headers.Validate()
}

// Append adds the property flags and values to dst.
func (p *Properties) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint16(dst, p.Flags)
	if p.Has(FlagContentType) {
		dst = appendShort(dst, p.ContentType)
	}
	if p.Has(FlagContentEncoding) {
		dst = appendShort(dst, p.ContentEncoding)
	}
	if p.Has(FlagHeaders) {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(p.Headers))), p.Headers...)
	}
	if p.Has(FlagDeliveryMode) {
		dst = append(dst, p.DeliveryMode)
	}
	if p.Has(FlagPriority) {
		dst = append(dst, p.Priority)
	}
	if p.Has(FlagCorrelationID) {
		dst = appendShort(dst, p.CorrelationID)
	}
	if p.Has(FlagReplyTo) {
		dst = appendShort(dst, p.ReplyTo)
	}
	if p.Has(FlagExpiration) {
		dst = appendShort(dst, p.Expiration)
	}
	if p.Has(FlagMessageID) {
		dst = appendShort(dst, p.MessageID)
	}
	if p.Has(FlagTimestamp) {
		dst = binary.BigEndian.AppendUint64(dst, p.Timestamp)
	}
	if p.Has(FlagType) {
		dst = appendShort(dst, p.Type)
	}
	if p.Has(FlagUserID) {
		dst = appendShort(dst, p.UserID)
	}
	if p.Has(FlagAppID) {
		dst = appendShort(dst, p.AppID)
	}
	if p.Has(FlagClusterID) {
		dst = appendShort(dst, p.ClusterID)
	}
	return dst
}

// TTL returns the expiration in milliseconds, or -1 if there is none.
func (p *Properties) TTL() (ms int64, err error) {
	if !p.Has(FlagExpiration) {
		return -1, nil
	}
	ms, err = strconv.ParseInt(string(p.Expiration), 10, 64)
	if err != nil || ms < 0 || ms > MaxTTL {
		return -1, fmt.Errorf("invalid expiration '%s': want whole milliseconds from 0 to %d", p.Expiration, int64(MaxTTL))
	}
	return ms, nil
}

func appendShort(dst, s []byte) []byte {
	s = s[:min(len(s), 255)]
	return append(append(dst, byte(len(s))), s...)
}

// reader yields zero values once its input runs out, so one check at the end is enough.
type reader struct {
	rest      []byte
	truncated bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.truncated = true
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) number(width uint64) (n uint64) {
	for _, b := range r.take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}
