package client

import (
	"context"
	"crypto/tls"

	"golang.org/x/sync/errgroup"
)

// Each calls do for 0 to n-1, from about as many connections as clients says.
// Call i goes through node i modulo len(urls).
func Each(ctx context.Context, urls []string, trust *tls.Config, clients, n int, do func(ch *Channel, i int) error) error {
	stride := (clients + len(urls) - 1) / len(urls) * len(urls)
	group, ctx := errgroup.WithContext(ctx)
	for first := range min(stride, n) {
		group.Go(func() error {
			ch, err := Library(ctx, urls[first%len(urls)], trust)
			if err != nil {
				return err
			}
			defer ch.Hangup()
			for i := first; i < n; i += stride {
				if err := do(ch, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
