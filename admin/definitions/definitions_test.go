package definitions

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

//go:embed testdata/export.json
var sample string

type broker struct{ *catalog.State }

func newBroker() broker {
	b := broker{catalog.NewState()}
	b.apply(catalog.AddGroup{Members: []catalog.NodeID{1}})
	return b
}

func (b broker) apply(c catalog.Command) catalog.Result { return b.Apply(b.View().Index()+1, c) }

func (b broker) tryImport(text, vhost string) (plan *Plan, changed bool, err error) {
	d, err := Parse(strings.NewReader(text))
	if err != nil {
		return nil, false, err
	}
	if plan, err = d.Plan(b.View(), vhost, func() catalog.GroupID { return 1 }); err != nil {
		return nil, false, err
	}
	c, err := catalog.Decode(catalog.Encode(plan.Batch))
	if err != nil {
		return nil, false, err
	}
	result := b.apply(c)
	return plan, result.Changed, plan.Explain(result)
}

func (b broker) mustImport(t *testing.T, text, vhost string) (*Plan, bool) {
	t.Helper()
	plan, changed, err := b.tryImport(text, vhost)
	if err != nil {
		t.Fatal(err)
	}
	return plan, changed
}

func (b broker) export(t *testing.T, vhost string) string {
	t.Helper()
	text, err := json.Marshal(Export(b.View(), vhost, "test"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestImport(t *testing.T) {
	b := newBroker()
	plan, _ := b.mustImport(t, sample, "")
	v := b.View()
	q := v.Queue("shop", "orders")
	routed, _ := new(catalog.Router).Route(v, v.Exchange("shop", "amq.headers"), []byte("order.new"), nil, field.Table{"n": 1}.Encode())
	for what, holds := range map[string]bool{
		"hashed password":  v.Authenticate("zoë", "sécret") != nil,
		"plain password":   v.Authenticate("worker", "plain") != nil,
		"tags":             v.User("zoë").HasTag("administrator") && v.User("worker").HasTag("management"),
		"permission":       v.Permits("worker", "shop", catalog.Write, "events") && !v.Permits("worker", "shop", catalog.Write, "amq.topic"),
		"topic permission": !v.PermitsTopic("worker", "shop", "events", catalog.Write, "refund"),
		"parameters":       string(v.Parameter("cluster_name").Value) == `"east"` && v.Parameter("internal_cluster_id") == nil,
		"queue":            q.Type == catalog.Quorum && q.Settings.MessageTTL == 60000 && q.Settings.MaxLength == 1000,
		"bindings":         len(routed) == 1 && routed[0] == q,
	} {
		if !holds {
			t.Errorf("wrong %s", what)
		}
	}
	left := []string{"no shovel", "'ha-mode'", "'x-delayed-message'", "'stream'", "binding from exchange 'events' to queue 'audit'"}
	if len(plan.Unsupported) != len(left) {
		t.Fatalf("unsupported: %q", plan.Unsupported)
	}
	for i, text := range left {
		if !strings.Contains(plan.Unsupported[i], text) || strings.Contains(plan.Unsupported[i], "hidden") {
			t.Errorf("got %q, want %q", plan.Unsupported[i], text)
		}
	}
	if _, changed := b.mustImport(t, sample, ""); changed {
		t.Error("a repeat changed the catalog")
	}
}

func TestExportRoundTrip(t *testing.T) {
	b, other := newBroker(), newBroker()
	b.mustImport(t, sample, "")
	b.apply(catalog.DeclareQueue{Vhost: "shop", Name: "amq.gen-1", Group: 1})
	b.apply(catalog.Bind{Binding: catalog.Binding{Vhost: "shop", Source: "events", Destination: "amq.gen-1"}})
	b.apply(catalog.PutPolicy{Vhost: "shop", Name: "empty", Pattern: "^none$"})
	exported := b.export(t, "")
	if plan, _ := other.mustImport(t, exported, ""); len(plan.Unsupported) > 0 || other.export(t, "") != exported {
		t.Fatalf("left out %q; exports:\n%s\n%s", plan.Unsupported, exported, other.export(t, ""))
	}
	if _, changed := b.mustImport(t, exported, ""); changed {
		t.Errorf("importing its own export changed the catalog:\n%s\n%s", exported, b.export(t, ""))
	}

	one := b.export(t, "shop")
	b.apply(catalog.PutVhost{Name: "copy"})
	b.mustImport(t, one, "copy")
	if copied := b.export(t, "copy"); strings.Contains(one, "password") || copied != strings.Replace(one, `"shop"`, `"copy"`, 1) {
		t.Fatalf("one vhost:\n%s\n%s", one, copied)
	}
}

func encode(e encoding.Encoding, text string) string {
	encoded, _ := e.NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, _ := Parse(strings.NewReader(sample))
	for name, text := range map[string]string{
		"CRLF":     strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":      encode(unicode.UTF8BOM, sample),
		"UTF-16LE": encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), sample),
		"UTF-16BE": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), sample),
	} {
		if got, err := Parse(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

// An item of three bytes takes forty times that in memory, so the count is checked while reading.
func TestTooManyItems(t *testing.T) {
	full := `{"queues": [{}` + strings.Repeat(",{}", catalog.MaxBatch-1) + `], "bindings": [{}]}`
	if _, err := Parse(strings.NewReader(full)); err == nil || !strings.Contains(err.Error(), "bindings[0]: the definitions hold more than 500000 items") {
		t.Errorf("got %v", err)
	}
}

func TestBadFileNamesTheCauseAndChangesNothing(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(sample, old, replacement, 1) }
	for _, c := range [][2]string{
		{" \n", "empty"},
		{"[]", "must be a JSON object"},
		{`{"dependencies": {"a": 1}}`, "not definitions"},
		{sample[:200], "line 5: not valid JSON"},
		{sample + "{}", "not valid JSON"},
		{encode(charmap.Windows1252, sample), "line 5: the text is not UTF-8"},
		{"\ufeff" + encode(charmap.Windows1252, sample), "line 5: the text is not UTF-8"},
		{`{"queues": {}}`, `line 1: "queues" must be an array`},
		{`{"queues": [{"name": "q"}]}`, `queues[0]: "vhost" is missing`},
		{edit(`"durable": true`, `"durable": "yes"`), `line 28, queues[0]: "durable" must be true or false`},
		{`{"vhosts": [{"name": "v", "description": 1}]}`, `vhosts[0]: "description" must be a string`},
		{edit("60000", `"60000"`), "line 28, queues[0]: invalid arg 'x-message-ttl'"},
		{edit(`"pattern": "^orders", `, ""), `line 25, policies[0]: a policy needs a "pattern"`},
		{edit(`"destination": "orders"`, `"destination": "typo"`), "line 36, bindings[0]: no queue 'typo'"},
		{edit(`"user": "worker"`, `"user": "typo"`), "line 12, permissions[0]: no user 'typo'"},
	} {
		b := newBroker()
		if _, _, err := b.tryImport(c[0], ""); err == nil || !strings.Contains(err.Error(), c[1]) || b.View().Vhost("shop") != nil {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}
