// Package survey collects the live figures of a whole cluster.
//
// Each node answers for the queues that it leads and the clients that it serves.
// Counts are read when someone asks. Rates come from a short history, which
// holds only changes, so that an idle queue costs nothing. A node that does not
// answer in time is named in the result, and never makes a survey fail.
package survey
