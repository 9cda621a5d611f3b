package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// Kind says what happened.
type Kind string

// What is done to nodes.
const (
	Fault   Kind = "fault"   // Text describes it. The checker ignores it.
	Disturb Kind = "disturb" // Node may be out of touch with the majority, until Calm.
	Calm    Kind = "calm"    // The whole cluster has recovered.
	Isolate Kind = "isolate" // Node is certainly cut off from the majority, until Rejoin.
	Rejoin  Kind = "rejoin"
)

// What clients do and see.
const (
	Connect Kind = "connect" // Conn is about to be opened to Node.
	Fail    Kind = "fail"    // Conn met an error, a cancel, a nack or a return, and ends.

	Publish Kind = "publish" // Message is sent on Conn. There is one for each Queue that it is routed to.
	Confirm Kind = "confirm"

	Consume Kind = "consume" // A consumer of Queue starts on Channel, with Limits.
	Window  Kind = "window"  // That consumer may be sent Count messages in all.
	Deliver Kind = "deliver" // Message arrived from Queue on Channel with Tag. Text says what is wrong with it.
	Ack     Kind = "ack"     // Of Tag on Channel, as are the next two.
	Requeue Kind = "requeue"
	Reject  Kind = "reject"
	Close   Kind = "close" // Channel gives back what it holds.

	Declare  Kind = "declare"
	Declared Kind = "declared"
	Delete   Kind = "delete"
	Deleted  Kind = "deleted"
	Probe    Kind = "probe" // Node shows Queue as Text: Whole, Absent, or what is wrong with it.
	Audit    Kind = "audit" // A Probe after the last fault, when all nodes must agree.

	Left Kind = "left" // Queue still had Count messages when its consumers could get no more.
)

// What a probe may find.
const (
	Whole  = "whole"
	Absent = "absent"
)

// Message names a message by the channel that published it, and its place there.
type Message struct{ Stream, Seq int }

func (m Message) String() string { return fmt.Sprintf("%d.%d", m.Stream, m.Seq) }

// Limits are a consumer's. Zero is no limit.
type Limits struct {
	Prefetch int `json:",omitzero"`
	Shared   int `json:",omitzero"` // The prefetch of its whole channel.
	Window   int `json:",omitzero"`
}

// Event is one line of a history. Connections and channels are numbered across the whole run.
type Event struct {
	At      time.Time
	Kind    Kind
	Node    string  `json:",omitzero"`
	Conn    int     `json:",omitzero"`
	Channel int     `json:",omitzero"`
	Queue   string  `json:",omitzero"`
	Message Message `json:",omitzero"`
	Tag     uint64  `json:",omitzero"`
	Marked  bool    `json:",omitzero"` // Redelivered.
	Limits  Limits  `json:",omitzero"`
	Count   int     `json:",omitzero"`
	Text    string  `json:",omitzero"`
	// Late is how long after it began a fault was noticed.
	Late time.Duration `json:",omitzero"`
}

// Log collects events from many goroutines.
type Log struct {
	mu     sync.Mutex
	events []Event
}

// Add stamps an event and appends it.
func (l *Log) Add(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.At = time.Now()
	l.events = append(l.events, e)
}

// Events returns the history so far, which the caller must not change.
func (l *Log) Events() []Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.events)
}

// Save writes the history as lines of JSON.
func (l *Log) Save(to io.Writer) error {
	buffer := bufio.NewWriter(to)
	encoder := json.NewEncoder(buffer)
	for _, e := range l.Events() {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return buffer.Flush()
}
