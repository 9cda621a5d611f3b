// Package window lets a client of amqp091-go use Roost's subscriber window.
//
// A window bounds how many messages wait inside the client, whether or not the
// ones it has taken are acknowledged. A [Consumer] reopens the window as the
// application takes messages. It reports arrivals in the background, so a long
// job never trips the window's timeout.
//
// Window updates are publishes on the consumer's channel. In confirm mode they
// take sequence numbers like any other publish. Do not use a channel that is in
// transaction mode, or a connection with automatic recovery: after a reconnect,
// call [Consume] again.
package window
