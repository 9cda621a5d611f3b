// Package routing matches a message against the bindings of one exchange.
//
// A Table is immutable: adding or removing a binding returns a new one in
// O(log n). What a Table matches depends only on the bindings in it, not on the
// order in which they came, so every node routes alike, also after a restart.
package routing
