// Package codec writes and reads the varint encoding of log commands, stored
// queue state and messages between nodes.
package codec
