package dispatch

import pool "github.com/libp2p/go-buffer-pool"

const (
	minBufferBytes = 256
	// growth is how many times larger a buffer's successor is.
	growth = 4
)

// grow returns b with room for n more bytes, in a pooled buffer if it must move.
//
// Buffers are pooled by size. In one pool for all, a small chunk or batch would
// get the buffer of a large one, and a stall keeps thousands of them waiting.
func grow(b []byte, n int) []byte {
	if len(b)+n <= cap(b) {
		return b
	}
	moved := append(pool.Get(max(len(b)+n, growth*cap(b), minBufferBytes))[:0], b...)
	pool.Put(b)
	return moved
}
