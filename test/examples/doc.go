// Package examples runs the programs in docs/examples on three nodes, and checks what they print.
// Those in other languages than Go need the build tag "clients".
package examples
