package rig

import "testing"

// New starts a cluster that ends with the test.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := Idle(t, options)
	if err := c.StartAll(); err != nil {
		t.Fatal(err)
	}
	return c
}

// Idle is New with no node started. A node's crash fails the test, and a failed test shows the logs.
func Idle(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Prepare(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Crashes(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(c.Logs())
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}
