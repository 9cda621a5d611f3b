// Package client connects load tests to a broker, in two ways. Raw speaks just
// enough AMQP 0-9-1 to publish and consume without a library's cost per message.
// Library opens an ordinary amqp091-go channel.
//
// Every connection is cut when the context it was dialled with ends, so no call
// outlasts a test's deadline. The package shares no code with the broker's codec.
package client
