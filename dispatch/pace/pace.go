package pace

import "time"

// memory is about how much busy time, and how many messages at least, an estimate reflects.
const (
	memory      = 200 * time.Millisecond
	minMessages = 8
)

// Meter divides the time for which a consumer held messages by how many it
// finished. The zero value knows nothing yet.
type Meter struct {
	since    time.Time // The last progress, or when it last took on work while idle.
	busy     time.Duration
	finished float64
}

// Start notes that an idle consumer has been given work.
func (m *Meter) Start(now time.Time) { m.since = now }

// Finish notes that the consumer has settled n more messages.
func (m *Meter) Finish(now time.Time, n int64) {
	if !m.since.IsZero() {
		if m.busy > memory && m.finished > minMessages {
			m.busy, m.finished = m.busy/2, m.finished/2
		}
		m.busy, m.finished = m.busy+now.Sub(m.since), m.finished+float64(n)
	}
	m.since = now
}

// Each is the time taken over one message, if any has been finished.
func (m *Meter) Each() (each time.Duration, known bool) {
	if m.finished == 0 {
		return 0, false
	}
	return max(1, time.Duration(float64(m.busy)/m.finished)), true
}

// Stalled is how long a consumer that holds messages has finished none.
func (m *Meter) Stalled(now time.Time) time.Duration { return now.Sub(m.since) }
