// Package field encodes and decodes AMQP field tables, with the type letters
// that RabbitMQ and its clients use.
//
// A table has two forms. [Raw] is the encoded one: it can be checked, searched
// and walked without allocating. [Table] is the decoded one. No input makes a
// function of this package panic, apart from encoding a Go value that has no
// AMQP type, which is a mistake in the calling code.
package field
