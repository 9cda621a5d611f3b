// Package ui is the web UI: static files, embedded in the binary, that call the HTTP API from the browser.
//
// The files are plain ES modules and CSS, served as they are written. Under static, lib holds logic with no
// markup, parts the components that pages share, pages one file for each page, and forms the dialogs.
//
// Names and bodies stay text because Preact builds the page from nodes, never from markup. The content
// security policy backs that up: it allows no other origin, no inline script or style, and no assignment
// of markup from a script.
//
// The tests that drive it in a browser are in test/ui.
package ui
