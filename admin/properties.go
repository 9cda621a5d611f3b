package admin

import (
	"math"
	"strconv"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/queue/message"
)

// maxPropertyBytes keeps a message's header within the frame size that clients agree to by default.
const maxPropertyBytes = 127 << 10

// A property is a field of a message.Properties, and the flag that says it is there.
type property struct {
	flag  uint16
	field any // A *[]byte, *uint8, *uint64 or *field.Raw.
}

func propertiesOf(p *message.Properties) map[string]property {
	return map[string]property{
		"content_type":     {message.FlagContentType, &p.ContentType},
		"content_encoding": {message.FlagContentEncoding, &p.ContentEncoding},
		"headers":          {message.FlagHeaders, &p.Headers},
		"delivery_mode":    {message.FlagDeliveryMode, &p.DeliveryMode},
		"priority":         {message.FlagPriority, &p.Priority},
		"correlation_id":   {message.FlagCorrelationID, &p.CorrelationID},
		"reply_to":         {message.FlagReplyTo, &p.ReplyTo},
		"expiration":       {message.FlagExpiration, &p.Expiration},
		"message_id":       {message.FlagMessageID, &p.MessageID},
		"timestamp":        {message.FlagTimestamp, &p.Timestamp},
		"type":             {message.FlagType, &p.Type},
		"user_id":          {message.FlagUserID, &p.UserID},
		"app_id":           {message.FlagAppID, &p.AppID},
		"cluster_id":       {message.FlagClusterID, &p.ClusterID},
	}
}

func decodeProperties(encoded []byte) definitions.Arguments {
	var p message.Properties
	_ = p.Parse(encoded) // They were checked when the message was published.
	named := definitions.Arguments{}
	for name, property := range propertiesOf(&p) {
		if !p.Has(property.flag) {
			continue
		}
		switch value := property.field.(type) {
		case *[]byte:
			named[name] = *value
		case *uint8:
			named[name] = *value
		case *uint64:
			named[name] = field.Timestamp(*value)
		case *field.Raw:
			named[name] = field.Table(definitions.ArgumentsOf(*value))
		}
	}
	return named
}

func encodeProperties(named definitions.Arguments) ([]byte, error) {
	var p message.Properties
	properties := propertiesOf(&p)
	for name, value := range named {
		property, known := properties[name]
		if !known {
			return nil, badRequest("Messages have no property '%s'; put it in headers", name)
		}
		if value == nil {
			continue
		}
		if want := property.set(value); want != "" {
			return nil, badRequest("The property '%s' must be %s", name, want)
		}
		p.Flags |= property.flag
	}
	encoded := p.Append(nil)
	if len(encoded) > maxPropertyBytes {
		return nil, badRequest("The properties may take at most %d KiB", maxPropertyBytes>>10)
	}
	return encoded, nil
}

// set stores a value, or says what it should have been. Numbers and strings of digits stand for each other.
func (p property) set(value any) (want string) {
	text, isText := value.(string)
	number, isNumber := field.Int(value)
	if isNumber {
		text, isText = strconv.FormatInt(number, 10), true
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		number, isNumber = n, true
	}
	switch into := p.field.(type) {
	case *[]byte:
		if *into = []byte(text); !isText || len(text) > catalog.MaxNameBytes {
			return "a string of at most 255 bytes"
		}
	case *uint8:
		if *into = uint8(number); !isNumber || number < 0 || number > math.MaxUint8 {
			return "a whole number from 0 to 255"
		}
	case *uint64:
		if *into = uint64(number); !isNumber || number < 0 {
			return "a whole number of seconds"
		}
	case *field.Raw:
		table, isTable := value.(field.Table)
		if *into = table.Encode(); !isTable {
			return "an object"
		}
	}
	return ""
}
