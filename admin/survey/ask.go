package survey

import (
	"bytes"
	"context"
	"encoding/gob"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

// patience is how long a survey waits for a node.
const patience = 2 * time.Second

// A question is a call between nodes, by name. It travels as gob, which keeps
// names that are not UTF-8, and lets later releases add fields.
type question[Q, A any] string

func (name question[Q, A]) answer(node Node, serve func(context.Context, Q) (A, error)) {
	node.Handle(string(name), func(ctx context.Context, _ catalog.NodeID, req []byte) ([]byte, error) {
		q, err := decode[Q](req)
		if err != nil {
			return nil, err
		}
		a, err := serve(ctx, q)
		if err != nil {
			return nil, err
		}
		return encode(a)
	})
}

func (name question[Q, A]) ask(ctx context.Context, node Node, to catalog.NodeID, q Q) (a A, err error) {
	req, err := encode(q)
	if err != nil {
		return a, err
	}
	reply, err := node.Call(ctx, to, string(name), req)
	if err != nil {
		return a, err
	}
	return decode[A](reply)
}

// Missing names the nodes whose figures a result lacks, in order.
type Missing []string

// askAll puts a question to every node at once, and hands take the answers one
// by one. Once take reports that it has enough, no node counts as missing.
func (name question[Q, A]) askAll(ctx context.Context, node Node, q Q, take func(*catalog.Node, A) (enough bool)) Missing {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	type reply struct {
		from   *catalog.Node
		answer A
		err    error
	}
	nodes := node.View().Nodes()
	replies := make(chan reply, len(nodes))
	for _, n := range nodes {
		go func() {
			answer, err := name.ask(ctx, node, n.ID, q)
			replies <- reply{n, answer, err}
		}()
	}
	answered := map[catalog.NodeID]bool{}
	for range nodes {
		select {
		case r := <-replies:
			if answered[r.from.ID] = r.err == nil; r.err == nil && take(r.from, r.answer) {
				return nil
			}
		case <-ctx.Done():
		}
	}
	var missing Missing
	for _, n := range nodes {
		if !answered[n.ID] {
			missing = append(missing, n.Name)
		}
	}
	slices.Sort(missing)
	return missing
}

func encode(value any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(value)
	return b.Bytes(), err
}

func decode[T any](b []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(b)).Decode(&value)
	return value, err
}
