// Package proto is what a node and a group's leader say to each other.
//
// A message is an Envelope and then items, each a Kind and its fields. The
// conversation starts when the leader sends Sync and the node answers with a
// Report. Whatever was in flight before is void: the Report and the batches
// and requests that the node sends again make up for it.
package proto
