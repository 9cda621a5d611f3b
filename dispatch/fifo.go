package dispatch

import "slices"

// fifo is a queue that reuses a small array, and lets go of a large one when it empties.
type fifo[T any] struct {
	items []T
	head  int
}

func (f *fifo[T]) len() int  { return len(f.items) - f.head }
func (f *fifo[T]) all() []T  { return f.items[f.head:] }
func (f *fifo[T]) front() *T { return &f.items[f.head] }

func (f *fifo[T]) push(item T) {
	if len(f.items) == cap(f.items) && f.head > len(f.items)/2 {
		f.items, f.head = slices.Delete(f.items, 0, f.head), 0
	}
	f.items = append(f.items, item)
}

func (f *fifo[T]) pop() {
	clear(f.items[f.head : f.head+1])
	f.head++
	f.trim()
}

// remove deletes the items for which gone reports true, calling it once for each in order.
func (f *fifo[T]) remove(gone func(*T) bool) {
	kept := f.items[:0]
	for i := f.head; i < len(f.items); i++ {
		if !gone(&f.items[i]) {
			kept = append(kept, f.items[i])
		}
	}
	clear(f.items[len(kept):])
	f.items, f.head = kept, 0
	f.trim()
}

func (f *fifo[T]) trim() {
	if f.len() > 0 {
		return
	}
	if f.items, f.head = f.items[:0], 0; cap(f.items) > 256 {
		f.items = nil
	}
}
