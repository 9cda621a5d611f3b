// Package broker holds black-box tests of what Roost promises beyond the conformance suite.
//
// Tests that harm no node share one three-node cluster. The others start their own, and several
// scenarios go through each fault together. No test sets a goal for speed.
//
// With AMQP_URLS set, the tests that need only AMQP run against those nodes, and the rest are skipped.
//
// The tests of users, vhosts and permissions need the HTTP API that manages them. They are behind the build tag "pending".
package broker
