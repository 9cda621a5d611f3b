// Package wire reads and writes AMQP 0-9-1 frames and methods, with RabbitMQ's
// extensions. It does no I/O and keeps no state.
//
// Frames are parsed in place. Fields of type []byte alias the input; strings and
// tables own their memory. Everything on a message's path, from basic.publish
// to basic.ack, can be parsed and appended without allocating. Input that is cut
// short, or has bytes left over, gives an error and never a panic.
package wire
