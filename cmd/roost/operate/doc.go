// Package operate holds the commands that look at and change a running cluster.
// Each exported type is a command, in the form that kong reads.
//
// A command's result goes to standard output, as a table or, with --json, as
// the API gave it. Progress, warnings and questions go to standard error.
package operate
