// Package cli tests the roost command on real processes: starting, stopping, settings and roost dev.
package cli
