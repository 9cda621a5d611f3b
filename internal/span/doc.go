// Package span holds sets of message ids as ranges, so that a million
// consecutive messages cost as much as one.
package span
