// Package process reads what a broker's processes use, from Linux's /proc.
package process
