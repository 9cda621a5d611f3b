package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// fill gives every exported field a value of its own, so that one left out of an encoding shows.
func fill(v reflect.Value, n *int) {
	*n++
	switch {
	case v.Type() == reflect.TypeFor[field.Table]():
		v.Set(reflect.ValueOf(field.Table{"n": int64(*n), "bytes": []byte("b")}))
	case v.Kind() == reflect.Interface:
		v.Set(reflect.ValueOf(DeleteUser{"u"}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case v.Kind() == reflect.Struct:
		for f, value := range v.Fields() {
			if f.IsExported() {
				fill(value, n)
			}
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), n)
		fill(v.Index(1), n)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("\x00\xff", *n))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(-int64(*n))
	default:
		v.SetUint(uint64(*n))
	}
}

func filledCommands() (all []Command) {
	for _, kind := range commandKinds {
		zero, _ := kind.parse(nil, 0)
		v := reflect.New(reflect.TypeOf(zero)).Elem()
		fill(v, new(int))
		all = append(all, v.Interface().(Command))
	}
	return all
}

func TestEveryFieldIsEncoded(t *testing.T) {
	for _, c := range filledCommands() {
		b := Encode(c)
		got, err := Decode(b)
		if clear(b); err != nil || !reflect.DeepEqual(got, c) {
			t.Errorf("%T: got %+v, %v; want %+v", c, got, err, c)
		}
	}
	for _, m := range []message{
		&Result{}, &Settings{}, &Node{}, &Group{}, &Vhost{}, &User{}, &Permission{}, &TopicPermission{},
		&Parameter{}, &Policy{}, &Exchange{}, &Queue{}, &Binding{},
	} {
		fill(reflect.ValueOf(m).Elem(), new(int))
		got := reflect.New(reflect.TypeOf(m).Elem()).Interface().(message)
		if err := parseMessage(appendMessage(nil, m), got); err != nil || !reflect.DeepEqual(got, m) {
			t.Errorf("%T: got %+v, %v; want %+v", m, got, err, m)
		}
	}
}

func TestStoredForm(t *testing.T) {
	want(t, "a declare", string(Encode(queue("q", nil))), "\x18\x0a\x01/\x12\x01q\x18\x01\x30\x02")
	var deep Command = DeleteUser{}
	for range maxCommandDepth + 1 {
		deep = Batch{[]Command{deep}}
	}
	for encoded, text := range map[string]string{
		"\x7f": "newer version", "\x18\x78\x01": "newer version", "\x18\x0a\x05/": "damaged", string(Encode(deep)): "too deeply",
	} {
		if _, err := Decode([]byte(encoded)); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v, want %q", encoded, err, text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range filledCommands() {
		f.Add(Encode(c))
	}
	base, rng := newFixture(f), rand.New(rand.NewPCG(1, 0))
	for range 60 {
		c := randomCommand(rng, base.View())
		f.Add(Encode(c))
		base.apply(c)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		c, err := Decode(b)
		if err != nil {
			return
		}
		base.View().Try(c)
		if again, err := Decode(Encode(c)); err != nil || !bytes.Equal(Encode(again), Encode(c)) {
			t.Fatalf("%+v does not survive its encoding: %v", c, err)
		}
	})
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

var someNames = []string{"a", "b", "a\x00", "a.b", "ab"}

func randomCommand(rng *rand.Rand, v *View) Command {
	name := func() string { return pick(rng, someNames...) }
	vhost, node := pick(rng, "/", "/", "/", "/\x00"), NodeID(1+rng.IntN(2))
	var owner Owner
	if n := v.Node(node); n != nil && rng.IntN(4) == 0 {
		owner = Owner{n.Session(), 1}
	}
	b := Binding{vhost, name(), name(), rng.IntN(3) == 0, pick(rng, "1", "2", "#", "a.*"), pick(rng, nil, field.Table{"h": 1})}
	switch n := rng.IntN(20); {
	case n < 7:
		return Bind{Binding: b}
	case n < 10:
		return DeclareQueue{vhost, name(), true, false, pick(rng, nil, field.Table{"x-max-length": 5}), testGroup, owner}
	case n < 13:
		kind := pick(rng, Direct, Fanout, Topic, Headers, ConsistentHash)
		return DeclareExchange{vhost, name(), kind, true, rng.IntN(2) == 0, false, pick(rng, nil, field.Table{alternateExchange: name()})}
	case n < 14:
		return Batch{[]Command{randomCommand(rng, v), randomCommand(rng, v)}}
	case n < 15:
		return PutPolicy{vhost, name(), name(), pick(rng, applyToNames...), rng.IntN(2), field.Table{"max-length": rng.IntN(9), alternateExchange: name()}}
	case n < 16:
		return pick[Command](rng, PutVhost{Name: vhost}, PutNode{ID: node, Name: name()}, Unbind{Binding: b})
	}
	return pick[Command](rng,
		Unbind{Binding: b}, DeleteExchange{vhost, name(), false}, DeletePolicy{vhost, name()},
		DeleteQueues{[]QueueID{NewQueueID(testGroup, v.LastSerial(testGroup))}},
		PutUser{Name: name()}, DeleteUser{name()}, PutPermission{name(), vhost, name(), "", ""}, PutTopicPermission{name(), vhost, name(), "", ""},
		PutParameter{name(), []byte("1")}, DeleteParameter{name()}, BeginSession{node}, RenewSession{owner.Session},
		pick[Command](rng, DeleteVhost{vhost}, RemoveNode{node}, EndSession{Session: owner.Session, Force: true}, Seed{}))
}

func dumpMap[K comparable, V any](out *strings.Builder, scan func(func(K, V) bool)) {
	for key, value := range scan {
		if m, ok := any(value).(message); ok {
			fmt.Fprintf(out, "%#v=%q\n", key, appendMessage(nil, m))
		} else {
			fmt.Fprintf(out, "%#v=%v\n", key, value)
		}
	}
	out.WriteString("--\n")
}

// dump describes every index of a view, and how it routes and permits.
func dump(v *View) string {
	out := new(strings.Builder)
	fmt.Fprintln(out, v.index, v.meta)
	dumpMap(out, v.nodes.Scan)
	dumpMap(out, v.groups.Scan)
	dumpMap(out, v.serials.Scan)
	dumpMap(out, v.counts.Scan)
	dumpMap(out, v.vhosts.Scan)
	dumpMap(out, v.users.Scan)
	dumpMap(out, v.parameters.Scan)
	dumpMap(out, v.permissions.Scan)
	dumpMap(out, v.topicPermissions.Scan)
	dumpMap(out, v.policies.Scan)
	dumpMap(out, v.exchanges.Scan)
	dumpMap(out, v.queues.Scan)
	dumpMap(out, v.queuesByID.Scan)
	dumpMap(out, v.bySource.Scan)
	dumpMap(out, v.byDestination.Scan)
	for _, name := range append(someNames, "1") {
		for x := range v.ExchangesIn("/") {
			fmt.Fprintf(out, "%d %q ", x.bindings, route(v, x.Name, name, field.Table{"h": 1}))
		}
		fmt.Fprintln(out, v.Permits(name, "/", Configure, "a"))
	}
	return out.String()
}

// One catalog runs straight through. Its twin is rebuilt from its records every few commands.
func TestRestoredStateEqualsLiveState(t *testing.T) {
	for seed := range uint64(20) {
		live, twin, rng := newFixture(t), newFixture(t), rand.New(rand.NewPCG(seed, 0))
		disk := map[string][]byte{}
		for range 30 {
			earlier := live.View()
			described := dump(earlier)
			for range 20 {
				c := randomCommand(rng, live.View())
				tried := live.View().Try(c)
				if a, b := live.apply(c), twin.apply(c); !reflect.DeepEqual(a, b) || !reflect.DeepEqual(a, tried) {
					t.Fatalf("seed %d, %+v: live %+v, restored %+v, tried %+v", seed, c, a, b, tried)
				}
			}
			twin.Flush(func(k, v []byte) { disk[string(k)] = v }, func(k []byte) { delete(disk, string(k)) })
			var err error
			twin.State, err = Load(live.View().Index(), func(yield func(k, v []byte) bool) {
				for _, key := range slices.Sorted(maps.Keys(disk)) {
					if !yield([]byte(key), disk[key]) {
						return
					}
				}
			})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if a, b := dump(live.View()), dump(twin.View()); a != b || dump(earlier) != described {
				t.Fatalf("seed %d: an old view changed, or these differ:\n%s\n%s", seed, a, b)
			}
		}
	}
}
