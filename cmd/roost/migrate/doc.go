// Package migrate moves waiting messages from another AMQP 0-9-1 broker to Roost.
//
// A message is acked at the source only after Roost has confirmed it without
// returning it. So whatever fails, each message is on at least one side.
package migrate
