//go:build clients

package examples

import "testing"

// Debian's packages are for its own Python, which may not be the first on the path.
func TestFairQueueInPython(t *testing.T) {
	testFairQueue(t, "/usr/bin/python3", examples+"fair-queue/jobs.py")
}

func TestFairQueueInPHP(t *testing.T) { testFairQueue(t, "php", examples+"fair-queue/jobs.php") }
