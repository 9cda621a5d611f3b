// Command load measures any AMQP 0-9-1 broker with durable queues and persistent
// messages, and prints one line of JSON. It fails on a lost, repeated or
// reordered message. Run it with -h for its flags.
package main
