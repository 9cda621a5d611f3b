package dispatch

import (
	"context"
	"slices"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/roostmq/roost/raftlog"
)

const (
	// partBytes is the size of the pieces in which a large body is stored and
	// sent. With its headers, one fits a pooled buffer of 256 KiB.
	partBytes = 255 << 10
	// inlineBytes is the largest body that is stored in a chunk, beside other messages.
	inlineBytes = 128 << 10
)

// Body gathers a message's body that comes in pieces. It grows only as they come.
type Body struct {
	account *account // Nil if the body is not a client's.
	parts   [][]byte // Each is a blob that has yet to be sealed.
	room    int      // Left in the last part.
	size    int
	missing int
	charged int
}

// NewBody starts a body of the given size. It ends with Channel.Publish or Discard.
func (c *Client) NewBody(size int) *Body {
	c.account.receiving++
	return &Body{account: &c.account, missing: size}
}

// Missing is how many more bytes the body needs.
func (b *Body) Missing() int { return b.missing }

// Append copies the next piece, which is no longer than Missing. It waits while the node's budget is spent.
func (b *Body) Append(ctx context.Context, piece []byte) error {
	for len(piece) > 0 {
		if b.room == 0 {
			room := min(b.missing, max(b.size, len(piece)), partBytes)
			if b.account != nil {
				if err := b.account.take(ctx, room); err != nil {
					return err
				}
				b.charged += room
			}
			b.parts, b.room = append(b.parts, pool.Get(raftlog.BlobHeader + room)[:raftlog.BlobHeader]), room
		}
		last, n := &b.parts[len(b.parts)-1], min(len(piece), b.room)
		*last, piece, b.room = append(*last, piece[:n]...), piece[n:], b.room-n
		if b.size, b.missing = b.size+n, b.missing-n; b.missing == 0 && b.account != nil {
			b.account.receiving--
		}
	}
	return nil
}

// Discard ends a body that will not be published.
func (b *Body) Discard() {
	if b.missing > 0 {
		b.account.receiving--
		b.account.settle()
	}
	b.release()
}

func (b *Body) release() {
	if b.account != nil {
		b.account.budget.Give(b.charged)
	}
	b.charged = 0
}

// recycle ends a body that nothing will read again.
func (b *Body) recycle() {
	b.release()
	for _, part := range b.parts {
		pool.Put(part)
	}
	b.parts = nil
}

// Bytes copies the body into one piece.
func (b *Body) Bytes() []byte {
	whole := slices.Grow([]byte(nil), b.size)
	for _, part := range b.parts {
		whole = append(whole, part[raftlog.BlobHeader:]...)
	}
	return whole
}

// bodyOf copies a large body that is already in memory.
func bodyOf(whole []byte) *Body {
	b := &Body{missing: len(whole)}
	_ = b.Append(context.Background(), whole) // It can fail only while waiting for an account.
	return b
}
