package leader

// Counters count a queue's messages since this leader took over.
type Counters struct {
	Published          int64
	Local, Remote      int64 // Granted to consumers on the leader's node, and elsewhere.
	Redelivered        int64
	Settled            int64 // Acked or rejected.
	DeadLettered       int64
	DeadLettersDropped int64 // The exchange routed them nowhere, or round a cycle.
}

func (c *Counters) delivered(n int64, local, again bool) {
	if local {
		c.Local += n
	} else {
		c.Remote += n
	}
	if again {
		c.Redelivered += n
	}
}
