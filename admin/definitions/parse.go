package definitions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/roostmq/roost/cluster/catalog"
)

// MaxBytes is the size of the largest definitions file, as UTF-8.
const MaxBytes = 64 << 20

// Document is a definitions file that has been read.
type Document struct {
	Sections
	unknown []string // top-level keys that mean nothing to Roost
}

// descriptiveKeys describe an export and ask for nothing.
var descriptiveKeys = []string{
	"rabbit_version", "rabbitmq_version", "product_name", "product_version", "rabbitmq_definition_format",
	"original_cluster_name", "original_vhost_name", "explanation", "description", "metadata",
}

// Parse reads a definitions file, in UTF-8 or any Unicode encoding that a
// byte-order mark announces.
func Parse(r io.Reader) (*Document, error) {
	text := transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	data, err := io.ReadAll(io.LimitReader(text, MaxBytes+1))
	p := parser{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", p.lineAt(len(data)))
	case err != nil:
		return nil, fmt.Errorf("read definitions: %w", err)
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the definitions are larger than %d MiB; import them in parts", MaxBytes>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("the definitions are empty")
	}
	// Only a pass over the whole text reports offsets from its start.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(struct{}))); ok {
		return nil, fmt.Errorf("line %d: not valid JSON: %w", p.lineAt(max(int(syntax.Offset)-1, 0)), syntax)
	}
	return p.document()
}

// A parser walks valid JSON item by item, so that it knows the line of each.
type parser struct {
	data    []byte
	decoder *json.Decoder

	counted, line int // line is that of data[counted]
	items         int // so far, in all lists
}

// lineAt takes offsets that never decrease.
func (p *parser) lineAt(offset int) int {
	p.line += bytes.Count(p.data[p.counted:offset], []byte("\n"))
	p.counted = offset
	return p.line
}

// nextLine returns the line on which the next value starts.
func (p *parser) nextLine() int {
	rest := bytes.TrimLeft(p.data[p.decoder.InputOffset():], " \t\r\n,:")
	return p.lineAt(len(p.data) - len(rest))
}

func (p *parser) document() (*Document, error) {
	if token, _ := p.decoder.Token(); token != json.Delim('{') {
		return nil, errors.New(`definitions must be a JSON object, with lists such as "queues"`)
	}
	d := &Document{}
	sections := map[string]func(string) error{
		"users":             section(p, &d.Users, User{}),
		"vhosts":            section(p, &d.Vhosts, Vhost{}),
		"permissions":       section(p, &d.Permissions, Permission{}),
		"topic_permissions": section(p, &d.TopicPermissions, TopicPermission{}),
		"global_parameters": section(p, &d.GlobalParameters, GlobalParameter{}),
		"parameters":        section(p, &d.Parameters, Parameter{}),
		"policies":          section(p, &d.Policies, Policy{}),
		"queues":            section(p, &d.Queues, Queue{Durable: true}),
		"exchanges":         section(p, &d.Exchanges, Exchange{Durable: true}),
		"bindings":          section(p, &d.Bindings, Binding{}),
	}
	sawSection := false
	for p.decoder.More() {
		token, err := p.decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if read := sections[key]; read != nil {
			sawSection, err = true, read(key)
		} else {
			var value json.RawMessage
			if err = p.decoder.Decode(&value); !slices.Contains(descriptiveKeys, key) && !isEmpty(value) {
				d.unknown = append(d.unknown, key)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if !sawSection && len(d.unknown) > 0 {
		return nil, fmt.Errorf(`these are not definitions: found %.40q, and no list such as "queues" or "users"`, d.unknown[0])
	}
	return d, nil
}

// section returns a reader of one list, whose items start as copies of defaults.
func section[T any, P interface {
	*T
	locate(place)
}](p *parser, list *[]T, defaults T) func(name string) error {
	return func(name string) error {
		line := p.nextLine()
		token, err := p.decoder.Token()
		if err != nil || token == nil {
			return err
		}
		if token != json.Delim('[') {
			return fmt.Errorf("line %d: %q must be an array", line, name)
		}
		for i := 0; p.decoder.More(); i++ {
			at, item := place{name, i, p.nextLine()}, defaults
			// The size of the text is no bound: an item can take forty times as much memory.
			if p.items++; p.items > catalog.MaxBatch {
				return fmt.Errorf("%s: the definitions hold more than %d items; import them in parts", at, catalog.MaxBatch)
			}
			if err := p.decoder.Decode(&item); err != nil {
				return fmt.Errorf("%s: %w", at, InJSONTerms(err))
			}
			P(&item).locate(at)
			*list = append(*list, item)
		}
		_, err = p.decoder.Token()
		return err
	}
}

// InJSONTerms rewords an error that would name Go types.
func InJSONTerms(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	if mismatch.Field == "" {
		return fmt.Errorf("expected an object, found %s", mismatch.Value)
	}
	want := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.String: "a string", reflect.Slice: "an array", reflect.Struct: "an object",
	}[mismatch.Type.Kind()]
	// The path has Go's names for embedded structs, and for fields without a tag.
	name := strings.ToLower(mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:])
	return fmt.Errorf("%q must be %s, found %s", name, want, mismatch.Value)
}

func isEmpty(value json.RawMessage) bool {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // It fails only for an absent value, and then writes nothing.
	return slices.Contains([]string{"", "null", "[]", "{}"}, compact.String())
}
