// Package operate holds the operator's commands, in the form that kong reads.
// All but Recover, which works on a stopped node's files, call a running cluster.
// The exported types that are not commands are sets of flags that commands embed.
//
// A command's result goes to standard output, as a table or, with --json, as
// the API gave it. Progress, warnings and questions go to standard error.
package operate
