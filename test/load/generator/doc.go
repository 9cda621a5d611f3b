// Package generator loads any AMQP 0-9-1 broker with persistent messages on
// durable queues, checks what comes out, and measures it.
//
// A body starts with a stamp: its publisher, its sequence number and its send
// time. A queue's only consumer must see each publisher's messages with no gap
// or repeat. Where that cannot be asked (several consumers, priorities, dead
// letters, or bodies too short for a stamp), the run ends by draining the queues
// and comparing counts and, if there are stamps, checksums.
//
// Measure does a whole run. Start, Window and Finish are its steps, for callers
// that act on the broker meanwhile.
package generator
