//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// The library's other file of integration tests, recovery_test.go, calls the HTTP API at a fixed address.
var libraryFiles = []string{"connection_test.go", "integration_test.go"}

var leftOut = []string{
	"TestMain",
	"TestConnection_Close_WhenMemoryAlarmIsActive", // It needs rabbitmqctl.
	"TestIntegrationConsumeFlow",                   // It needs channel.flow to be refused.
	"TestDeclareArgsRejectToDeadLetterQueue",       // It races a commit.
}

// TestAmqp091Go runs the library's own integration tests. Some of them allow only
// milliseconds, so nothing runs beside them.
func TestAmqp091Go(t *testing.T) {
	dir := strings.TrimSpace(output(t, command(t, []string{"go", "list", "-m", "-f", "{{.Dir}}", "github.com/rabbitmq/amqp091-go"})))
	var names []string
	for _, file := range libraryFiles {
		source, err := os.ReadFile(filepath.Join(dir, file))
		OK(t, err)
		for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllStringSubmatch(string(source), -1) {
			if !slices.Contains(leftOut, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	if !slices.Contains(names, "TestRabbitMQQueueTTLGet") {
		t.Fatalf("the library's tests have moved: found only %v", names)
	}

	Own(t, rig.Options{}) // The tests use fixed names.
	cmd := command(t, []string{"go", "test", "-count=1", "-v", "-vet=off", "-tags=integration", "-run=^(" + strings.Join(names, "|") + ")$", "."})
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "AMQP_URL="+URL(t, 1))
	report := output(t, cmd)
	for _, name := range names {
		if !strings.Contains(report, "--- PASS: "+name+" (") {
			t.Errorf("%s did not run, or was skipped", name)
		}
	}
	t.Logf("%d tests", len(names))
}
