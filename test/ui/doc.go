// Package ui drives the web UI in Chromium, against three real nodes. Run it with `make test-ui`.
//
// The tests are behind the build tag ui, and need chromium on PATH. They find controls by the words on them,
// and use the mouse and keyboard as a person would. Any test fails if the page writes an error to the console,
// or asks another origin for anything. With -screenshots DIR they save what they saw.
package ui
