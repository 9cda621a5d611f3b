package routing

import (
	"strings"

	"github.com/roostmq/roost/cluster/catalog/internal/immutable"
)

// Topic matches keys of dot-separated words against patterns in which "*"
// stands for one word and "#" for any number. The empty key has no words.
//
// The patterns form a trie, which Match runs as a nondeterministic automaton:
// each word of the key visits each node at most once, and only nodes whose
// pattern matches the key so far. No pattern can make it backtrack.
type Topic struct{ root *topicNode }

type topicNode struct {
	words      immutable.Map[string, *topicNode]
	star, hash *topicNode
	ends       targets // the bindings whose pattern ends here
}

// With implements Table.
func (t Topic) With(b Binding) (Table, error) {
	return Topic{t.root.edit(b.Key, b.Key != "", func(ends targets) targets { return ends.With(b.ID, b.Target) })}, nil
}

// Without implements Table.
func (t Topic) Without(b Binding) Table {
	return Topic{t.root.edit(b.Key, b.Key != "", func(ends targets) targets { return ends.Without(b.ID) })}
}

// edit copies the path that pattern spells, changes the bindings at its end,
// and prunes the nodes that are left empty. more is false once no word remains.
func (n *topicNode) edit(pattern string, more bool, change func(targets) targets) *topicNode {
	var edited topicNode
	if n != nil {
		edited = *n
	}
	word, rest, deeper := strings.Cut(pattern, ".")
	switch {
	case !more:
		edited.ends = change(edited.ends)
	case word == "*":
		edited.star = edited.star.edit(rest, deeper, change)
	case word == "#":
		edited.hash = edited.hash.edit(rest, deeper, change)
	default:
		if child := edited.words.Get(word).edit(rest, deeper, change); child != nil {
			edited.words = edited.words.With(word, child)
		} else {
			edited.words = edited.words.Without(word)
		}
	}
	if edited == (topicNode{}) {
		return nil
	}
	return &edited
}

// Match implements Table.
//
// A "#" node absorbs any further word, so once reached it stays in m.hashes.
// Every other node is reached only from its one parent, so m.active needs no
// check for duplicates.
func (t Topic) Match(m *Matcher) {
	for _, key := range m.Keys {
		m.enter(t.root)
		for more := key != ""; more && len(m.next)+len(m.hashes.Items) > 0; {
			var word string
			word, key, more = strings.Cut(key, ".")
			m.active, m.next = m.next, m.active[:0]
			// The "#" nodes that this word reaches come after it and must not consume it.
			m.active = append(m.active, m.hashes.Items...)
			for _, n := range m.active {
				m.enter(n.words.Get(word))
				m.enter(n.star)
			}
		}
		m.next = append(m.next, m.hashes.Items...)
		for _, n := range m.next {
			m.addAll(n.ends)
		}
		m.next = m.next[:0]
		m.hashes.Reset()
	}
}

// enter activates n and the "#" nodes that follow it, which may match no word.
func (m *Matcher) enter(n *topicNode) {
	if n == nil {
		return
	}
	m.next = append(m.next, n)
	for hash := n.hash; hash != nil && m.hashes.Add(hash); {
		hash = hash.hash
	}
}
