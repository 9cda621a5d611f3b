// Package history records what clients saw during a run, and checks it against the broker's guarantees.
//
// A client records what it does before it does it, and what it is told after it has been told. So if one
// event caused another, it comes first, and a slow client can hide a violation but never make one up.
//
// The checker knows nothing of the broker's insides. Of the faults it knows only which nodes they
// disturbed, and when: the clients of every other node must notice nothing but a pause.
package history
