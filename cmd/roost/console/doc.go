// Package console is a command's side of the terminal: it prints tables, JSON and
// progress, asks questions, reads passwords and notices Ctrl-C.
//
// Names, bodies and error texts come from other users of the broker. All that
// this package prints has its control characters escaped, whether or not the
// output is a terminal, because a pipe often ends in one.
package console
