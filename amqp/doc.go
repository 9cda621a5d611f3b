// Package amqp serves AMQP 0-9-1 connections. It owns the handshake, the order
// of frames, reply codes and permissions; package dispatch does the work.
//
// A connection has two goroutines. The reader parses all that one read
// returned, in place, and then flushes the publishes and acks in it together.
// It serves one method at a time, and blocks when the broker pushes back. The
// writer asks each channel that has something to say to encode it, and only as
// much as the socket is about to take, so a slow client holds references and
// not bodies. After a lone ack the reader takes the writer's turn, if that needs no wait,
// and then polls briefly for the next ack.
package amqp
