// Package message defines a message as Roost stores it, its AMQP properties,
// and what dead-lettering does to them.
//
// Properties stay encoded from publisher to consumer. Parsing aliases its input
// and allocates nothing; editing writes to new memory, never to the input.
package message
