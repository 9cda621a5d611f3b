package survey

import (
	"iter"
	"slices"
	"sync"
	"time"
)

const (
	// Interval is the time between samples.
	Interval = 5 * time.Second
	// maxTicks makes ten minutes, and minTicks is enough for a rate.
	maxTicks, minTicks = 121, 4
	// sampleBudget is shared by the subjects that change. It comes to about 11 MiB.
	sampleBudget = 100_000
)

// A subject is something with figures. Its counts start from zero again when its epoch changes.
type subject[K comparable] struct {
	key   K
	epoch uint64
}

// history remembers the recent figures of some subjects.
type history[K comparable] struct {
	depth int // How many ticks it keeps.

	mu       sync.Mutex
	ticks    []time.Time // Oldest first.
	serial   int         // Of the last tick.
	series   map[subject[K]]*series
	changing int // Series with more than one change.
}

type series struct {
	seen    int      // The serial of the last tick that had the subject.
	changes []change // Oldest first. Each holds until the next.
}

type change struct {
	serial int
	Figures
}

// record adds a tick, and forgets the subjects that it lacks.
func (h *history[K]) record(now time.Time, subjects iter.Seq2[subject[K], Figures]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.series == nil {
		h.series = map[subject[K]]*series{}
	}
	h.serial++
	h.ticks = append(h.ticks[max(0, len(h.ticks)+1-h.depth):], now)
	oldest := h.serial + 1 - min(h.depth, max(minTicks, sampleBudget/max(1, h.changing)))
	h.changing = 0
	for key, figures := range subjects {
		s := h.series[key]
		if s == nil {
			s = &series{}
			h.series[key] = s
		}
		if len(s.changes) == 0 || s.changes[len(s.changes)-1].Figures != figures {
			s.changes = append(s.changes, change{h.serial, figures})
		}
		s.seen = h.serial
		if s.trim(oldest); len(s.changes) > 1 {
			h.changing++
		}
	}
	for key, s := range h.series {
		if s.seen != h.serial {
			delete(h.series, key)
		}
	}
}

// trim drops the changes that say nothing about the ticks from oldest on.
func (s *series) trim(oldest int) {
	for len(s.changes) > 1 && s.changes[1].serial <= oldest {
		s.changes = slices.Delete(s.changes, 0, 1)
	}
	if cap(s.changes) > 2*len(s.changes)+1 {
		s.changes = slices.Clone(s.changes)
	}
}

// at returns the figures at a tick, or nil if they are not known. s may be nil.
func (s *series) at(serial int) *Figures {
	if s != nil {
		for i := len(s.changes) - 1; i >= 0; i-- {
			if s.changes[i].serial <= serial {
				return &s.changes[i].Figures
			}
		}
	}
	return nil
}

func (h *history[K]) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ticks, h.series, h.changing = nil, nil, 0
}

// read compares a subject's figures with those of the newest tick that is a
// whole Interval old, and adds the samples that are no older than age.
func (h *history[K]) read(key subject[K], figures Figures, now time.Time, age time.Duration) Reading {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := Reading{Now: figures}
	if len(h.ticks) == 0 {
		return r
	}
	s, firstSerial := h.series[key], h.serial+1-len(h.ticks)
	base := len(h.ticks) - 1
	for base > 0 && now.Sub(h.ticks[base]) < Interval {
		base--
	}
	then := s.at(firstSerial + base)
	if then == nil {
		// The counts began since then. The levels may have come whole from another leader.
		then = &Figures{Ready: figures[Ready], Unacked: figures[Unacked]}
	}
	seconds := max(now.Sub(h.ticks[base]), time.Second).Seconds()
	for i := range figures {
		r.Rates[i] = float64(figures[i]-then[i]) / seconds
	}
	for i := len(h.ticks) - 1; i >= 0 && age > 0 && now.Sub(h.ticks[i]) <= age; i-- {
		past := s.at(firstSerial + i)
		if past == nil {
			break
		}
		// Every node ticks just after the same multiples of Interval, so their samples can be added.
		at := h.ticks[i].Truncate(Interval).UnixMilli()
		if len(r.Samples) == 0 || at < r.Samples[len(r.Samples)-1].At {
			r.Samples = append(r.Samples, Sample{at, *past})
		}
	}
	return r
}
