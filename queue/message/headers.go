package message

import (
	"fmt"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// Headers that carry more routing keys.
const (
	HeaderCC  = "CC"
	HeaderBCC = "BCC"
)

// SetHeader puts a header last, in place of any with that name. The others keep
// their bytes and order. v is anything that field.Append takes.
func (p *Properties) SetHeader(name string, v any) {
	p.Headers = field.Append(without(p.Headers, name), name, v)
	p.Flags |= FlagHeaders
}

// DeleteHeader removes a header. It allocates nothing if there is none.
func (p *Properties) DeleteHeader(name string) {
	if _, ok := p.Headers.Find(name); ok {
		p.Headers = without(p.Headers, name)
	}
}

// without copies headers, leaving out name and making room for a small new one.
func without(headers field.Raw, name string) field.Raw {
	kept := make(field.Raw, 0, len(headers)+len(name)+16)
	for n, v := range headers.All() {
		if string(n) != name {
			kept = append(append(append(kept, byte(len(n))), n...), v...)
		}
	}
	return kept
}

// ExtraKeys returns the routing keys in the CC header, then those in BCC. As in
// RabbitMQ, each header must be an array, and items that are not strings are ignored.
func (p *Properties) ExtraKeys() (keys []string, err error) {
	if keys, err = p.appendKeys(nil, HeaderCC); err != nil {
		return nil, err
	}
	return p.appendKeys(keys, HeaderBCC)
}

func (p *Properties) appendKeys(keys []string, header string) ([]string, error) {
	v, ok := p.Headers.Find(header)
	if ok && !v.IsArray() {
		return nil, fmt.Errorf("invalid message: header '%s' must be an array of routing keys", header)
	}
	for item := range v.Items() {
		if key, ok := item.Text(); ok {
			keys = append(keys, string(key))
		}
	}
	return keys, nil
}
