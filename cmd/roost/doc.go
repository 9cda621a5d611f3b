// Roost is a clustered AMQP 0-9-1 message broker.
//
// This package owns the command line: it turns flags, ROOST_* variables and a
// TOML file into settings, and ties the process's signals and exit status to a
// node. Package server assembles the node itself.
package main
