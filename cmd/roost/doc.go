// Roost is a clustered AMQP 0-9-1 message broker.
//
// This package owns the command line: it lists the commands, turns flags,
// ROOST_* variables and a TOML file into a node's settings, and ties the
// process's signals and exit status to that node. The work is in its sub-packages:
//
//	server   assembles a node
//	local    runs a cluster of processes on loopback, and is roost dev
//	demo     is roost demo
//	operate  holds the operator's commands
//	migrate  is roost migrate
//	remote   reaches a running cluster for them
//	console  prints tables, JSON and progress, and asks questions
package main
