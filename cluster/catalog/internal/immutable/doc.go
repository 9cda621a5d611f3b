// Package immutable provides a sorted map that is never changed in place. An
// update returns a new map in O(log n), which shares most of its memory with
// the old one. Any number of goroutines may read and derive from one map.
package immutable
