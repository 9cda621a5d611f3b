package immutable

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// degree is small because every update copies one node for each level.
const degree = 8

// Map is an immutable sorted map. The zero Map is empty.
type Map[K cmp.Ordered, V any] struct{ tree *btree.Map[K, V] }

// fork returns a tree that owns none of its nodes, so writes copy them.
func (m Map[K, V]) fork() *btree.Map[K, V] {
	if m.tree == nil {
		return btree.NewMap[K, V](degree)
	}
	// Copy writes to its receiver, which other goroutines may be reading.
	private := *m.tree
	return private.Copy()
}

// With returns the map with key set to value.
func (m Map[K, V]) With(key K, value V) Map[K, V] {
	tree := m.fork()
	tree.Set(key, value)
	return Map[K, V]{tree}
}

// Without returns the map without key.
func (m Map[K, V]) Without(key K) Map[K, V] {
	tree := m.fork()
	if tree.Delete(key); tree.Len() == 0 {
		return Map[K, V]{}
	}
	return Map[K, V]{tree}
}

// Get returns the value of key, or the zero value.
func (m Map[K, V]) Get(key K) (value V) {
	if m.tree != nil {
		value, _ = m.tree.Get(key)
	}
	return value
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// Scan visits the entries in key order until visit returns false.
func (m Map[K, V]) Scan(visit func(K, V) bool) {
	if m.tree != nil {
		m.tree.Scan(visit)
	}
}

// Ascend is Scan from the first key that is not below from.
func (m Map[K, V]) Ascend(from K, visit func(K, V) bool) {
	if m.tree != nil {
		m.tree.Ascend(from, visit)
	}
}

// Values yields the values in key order.
func (m Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.Scan(func(_ K, value V) bool { return yield(value) })
	}
}

// Prefixed yields, in key order, the values whose keys start with prefix.
func Prefixed[V any](m Map[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		m.Ascend(prefix, func(key string, value V) bool {
			return strings.HasPrefix(key, prefix) && yield(value)
		})
	}
}
