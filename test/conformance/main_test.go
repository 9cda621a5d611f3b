// Package conformance is the black-box acceptance suite for Roost's AMQP 0-9-1 behaviour.
package conformance

import (
	"testing"

	"github.com/roostmq/roost/test/conformance/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
