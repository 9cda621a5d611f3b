// Package pace estimates how long a consumer takes over a message.
package pace
