// Package console writes for people at a terminal, and asks them questions.
//
// Names, bodies and error texts come from other users of the broker. All that
// this package prints has its control characters escaped, whether or not the
// output is a terminal, because a pipe often ends in one.
package console
