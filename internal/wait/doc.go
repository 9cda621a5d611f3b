// Package wait has the two ways in which the broker's goroutines rest: until
// they are woken, and for a while.
package wait
