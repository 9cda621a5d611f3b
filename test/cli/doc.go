// Package cli tests the roost command on real processes: starting and stopping, settings, and each command against running nodes.
package cli
