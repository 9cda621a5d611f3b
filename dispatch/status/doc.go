// Package status is what one node can tell an operator about the queues that it
// leads and the clients that it serves. The values are copies, and encode as JSON.
package status
