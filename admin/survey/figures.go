package survey

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/dispatch/status"
)

// Figure is one of the counts that have a rate and a history.
type Figure int

// The figures. The first two are levels, and the rest only grow.
const (
	Ready Figure = iota
	Unacked
	Published
	Confirmed
	Unroutable
	Delivered
	Redelivered
	Acked
	Local
	Remote
	DeadLettered
	BytesIn
	BytesOut
	numFigures
)

// Figures holds a count for each Figure. Those that do not apply to its subject are zero.
type Figures [numFigures]int64

func (f *Figures) add(other *Figures) {
	for i, n := range other {
		f[i] += n
	}
}

func queueFigures(q *status.Queue) Figures {
	return Figures{
		Ready: q.Ready.Count, Unacked: q.Unacked.Count, Published: q.Published, Delivered: q.Local + q.Remote,
		Redelivered: q.Redelivered, Acked: q.Settled, Local: q.Local, Remote: q.Remote, DeadLettered: q.DeadLettered,
	}
}

func trafficFigures(t status.Traffic) Figures {
	return Figures{
		Published: t.Published, Confirmed: t.Confirmed, Unroutable: t.Unroutable,
		Delivered: t.Delivered, Redelivered: t.Redelivered, Acked: t.Acked,
	}
}

// Sample is a subject's figures at one time, in Unix milliseconds.
type Sample struct {
	At int64
	Figures
}

// Reading is a subject's figures now, with their change per second and, if asked for, their past.
type Reading struct {
	Now     Figures
	Rates   [numFigures]float64
	Samples []Sample // Newest first.
}

// Add adds another subject's reading. Samples are matched by time.
func (r *Reading) Add(other *Reading) {
	r.Now.add(&other.Now)
	for i, rate := range other.Rates {
		r.Rates[i] += rate
	}
	for _, s := range other.Samples {
		i, found := slices.BinarySearchFunc(r.Samples, s.At, func(s Sample, at int64) int { return cmp.Compare(at, s.At) })
		if found {
			r.Samples[i].add(&s.Figures)
		} else {
			r.Samples = slices.Insert(r.Samples, i, s)
		}
	}
}
