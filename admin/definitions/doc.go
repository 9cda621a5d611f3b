// Package definitions imports and exports a broker's users, vhosts, permissions,
// policies, exchanges, queues and bindings, in the JSON form that RabbitMQ uses.
// The HTTP API shows single records in the same form.
//
// An import is one catalog.Batch, so it happens whole or not at all, and
// repeating it changes nothing. It adds and updates, and never deletes. What
// Roost has no use for, such as a stream or a shovel, is left out and listed.
// What is wrong, or conflicts with a queue or exchange that exists, is an error
// that names the item and its line.
package definitions
