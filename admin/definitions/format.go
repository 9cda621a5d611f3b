package definitions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// Sections are the lists of a definitions file. The first five are nil for a single vhost.
type Sections struct {
	Users            []User            `json:"users,omitzero"`
	Vhosts           []Vhost           `json:"vhosts,omitzero"`
	Permissions      []Permission      `json:"permissions,omitzero"`
	TopicPermissions []TopicPermission `json:"topic_permissions,omitzero"`
	GlobalParameters []GlobalParameter `json:"global_parameters,omitzero"`
	Parameters       []Parameter       `json:"parameters"`
	Policies         []Policy          `json:"policies"`
	Queues           []Queue           `json:"queues"`
	Exchanges        []Exchange        `json:"exchanges"`
	Bindings         []Binding         `json:"bindings"`
}

// A place is where an item stood in the file that it was read from.
type place struct {
	section     string
	index, line int
}

func (p place) String() string { return fmt.Sprintf("line %d, %s[%d]", p.line, p.section, p.index) }

func (p *place) locate(at place) { *p = at }

// User is an item of "users".
type User struct {
	place
	Name             string    `json:"name"`
	Password         string    `json:"password,omitempty"` // in files written by hand; never exported
	PasswordHash     string    `json:"password_hash"`
	HashingAlgorithm string    `json:"hashing_algorithm"`
	Tags             Tags      `json:"tags"`
	Limits           Arguments `json:"limits"`
}

// Vhost is an item of "vhosts". Versions of RabbitMQ differ in whether they put
// its properties beside its name, under "metadata", or both.
type Vhost struct {
	place
	Name string `json:"name"`
	Metadata
	Nested Metadata        `json:"metadata"`
	Limits json.RawMessage `json:"limits,omitempty"`
}

// Metadata is the properties of a vhost.
type Metadata struct {
	Description      string `json:"description"`
	Tags             Tags   `json:"tags"`
	DefaultQueueType string `json:"default_queue_type,omitempty"`
}

// Permission is an item of "permissions".
type Permission struct {
	place
	User      string `json:"user"`
	Vhost     string `json:"vhost"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// TopicPermission is an item of "topic_permissions".
type TopicPermission struct {
	place
	User     string `json:"user"`
	Vhost    string `json:"vhost"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

// GlobalParameter is an item of "global_parameters".
type GlobalParameter struct {
	place
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// Parameter is an item of "parameters", such as a shovel. Roost supports none,
// and does not read their values, which may hold passwords.
type Parameter struct {
	place
	Vhost     string `json:"vhost,omitempty"`
	Component string `json:"component"`
	Name      string `json:"name"`
}

// Policy is an item of "policies".
type Policy struct {
	place
	Vhost      string    `json:"vhost,omitempty"`
	Name       string    `json:"name"`
	Pattern    *string   `json:"pattern"` // a missing pattern must not pass for "", which matches all
	ApplyTo    string    `json:"apply-to"`
	Definition Arguments `json:"definition"`
	Priority   int       `json:"priority"`
}

// Queue is an item of "queues".
type Queue struct {
	place
	Name       string    `json:"name"`
	Vhost      string    `json:"vhost,omitempty"`
	Type       string    `json:"type,omitempty"` // some exports have this and no x-queue-type
	Durable    bool      `json:"durable"`
	AutoDelete bool      `json:"auto_delete"`
	Arguments  Arguments `json:"arguments"`
}

// Exchange is an item of "exchanges".
type Exchange struct {
	place
	Name       string    `json:"name"`
	Vhost      string    `json:"vhost,omitempty"`
	Type       string    `json:"type"`
	Durable    bool      `json:"durable"`
	AutoDelete bool      `json:"auto_delete"`
	Internal   bool      `json:"internal"`
	Arguments  Arguments `json:"arguments"`
}

// Binding is an item of "bindings".
type Binding struct {
	place
	Source          string    `json:"source"`
	Vhost           string    `json:"vhost,omitempty"`
	Destination     string    `json:"destination"`
	DestinationType string    `json:"destination_type"`
	RoutingKey      string    `json:"routing_key"`
	Arguments       Arguments `json:"arguments"`
}

const (
	queueKind    = "queue"
	exchangeKind = "exchange"
)

// Tags are written as an array, and read from an array or a comma-separated string.
type Tags []string

// MarshalJSON implements json.Marshaler.
func (t Tags) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, t...)) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Tags) UnmarshalJSON(b []byte) error {
	var list []string
	var joined string
	if json.Unmarshal(b, &joined) == nil {
		list = strings.Split(joined, ",")
	} else if json.Unmarshal(b, &list) != nil {
		return errors.New("tags must be an array of strings, or one comma-separated string")
	}
	*t = nil
	for _, tag := range list {
		if tag = strings.TrimSpace(tag); tag != "" {
			*t = append(*t, tag)
		}
	}
	return nil
}

// Arguments is a field table as a JSON object. Older exports write an empty one as [].
type Arguments field.Table

// MarshalJSON implements json.Marshaler.
func (a Arguments) MarshalJSON() ([]byte, error) {
	if len(a) == 0 {
		return []byte("{}"), nil
	}
	return json.Marshal(field.ToJSON(field.Table(a)))
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Arguments) UnmarshalJSON(b []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	if list, ok := value.([]any); value == nil || (ok && len(list) == 0) {
		*a = nil
		return nil
	}
	value, err := field.FromJSON(value)
	if err != nil {
		return err
	}
	table, ok := value.(field.Table)
	if !ok {
		return fmt.Errorf("expected an object, found %.40s", b)
	}
	*a = Arguments(table)
	return nil
}
