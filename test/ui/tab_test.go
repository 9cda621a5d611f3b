//go:build ui

package ui

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

const patience = 30 * time.Second

// finders are what scripts find things with. While a dialog is open, only its controls are within reach.
const finders = `
	const reach = document.querySelector('dialog[open]') ?? document;
	const all = (css) => [...reach.querySelectorAll(css)].filter((e) => e.checkVisibility());
	const control = (words) => all('button:enabled, a, summary code, label.check').find((e) => e.textContent.trim() === words);
	const field = (label) => all('input, select, textarea')
		.findLast((e) => (e.ariaLabel ?? e.closest('label')?.querySelector('span')?.textContent) === label);
	const text = (e) => e.innerText.replace(/\s+/g, ' ');
`

// A tab shows the UI of one node, in a browser of its own.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string

	mu       sync.Mutex
	problems []string
	expected []string
}

func openTab(t *testing.T, node *rig.Node) *tab {
	t.Helper()
	b := &tab{t: t, ctx: startBrowser(t), origin: "http://" + node.HTTPAddr + "/"}
	OK(t, chromedp.Listen(b.ctx, b.watch))
	t.Cleanup(b.report)
	b.do(chromedp.EmulateViewport(1280, 860), chromedp.Navigate(b.origin))
	return b
}

// asGuest opens a tab on the shared cluster, logs in and goes to a page.
func asGuest(t *testing.T, route string) *tab {
	t.Helper()
	return asGuestOn(t, Cluster(t).Nodes[0], route)
}

func asGuestOn(t *testing.T, node *rig.Node, route string) *tab {
	t.Helper()
	b := openTab(t, node)
	b.logIn("guest", "guest")
	b.choose("Refresh", "Refresh: 1 s")
	b.visit(route)
	return b
}

func (b *tab) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(strings.TrimPrefix(e.Request.URL, "blob:"), b.origin) {
			b.problems = append(b.problems, "a request left the origin: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.problems = append(b.problems, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		b.problems = append(b.problems, fmt.Sprintf("console.%s was called", e.Type))
	case *log.EventEntryAdded:
		expected := slices.ContainsFunc(b.expected, func(s string) bool { return strings.Contains(e.Entry.Text, s) })
		if !expected && (e.Entry.Level == log.EntryLevelError || e.Entry.Level == log.EntryLevelWarning) {
			b.problems = append(b.problems, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// expectFailures lets requests fail in ways that the test asks for. Chromium logs each as an error.
func (b *tab) expectFailures(words ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, words...)
}

func (b *tab) report() {
	b.mu.Lock()
	for _, problem := range b.problems {
		b.t.Errorf("in the browser: %s", problem)
	}
	b.mu.Unlock()
	if b.t.Failed() {
		b.screenshot("failed-" + b.t.Name())
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	OK(b.t, chromedp.Do(b.ctx, steps...))
}

// script runs the body of a function, which has the finders and its arguments as a and b.
func script[T any](b *tab, body string, args ...any) T {
	b.t.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	OK(b.t, err)
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf("((a, b) => {%s %s})(...%s)", finders, body, encoded)))
	OK(b.t, err)
	return result
}

// await runs a script until it returns something true.
func (b *tab) await(what, body string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !script[bool](b, "return Boolean((() => {"+body+"})())", args...); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s %q. The page says:\n%s", what, args, script[string](b, "return document.body.innerText"))
		}
	}
}

// sees waits until the page shows each phrase. Line breaks and cell borders count as one space.
func (b *tab) sees(phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		b.await("the text", "return text(document.body).includes(a)", phrase)
	}
}

func (b *tab) seesNo(phrase string) {
	b.t.Helper()
	b.await("the end of the text", "return !text(document.body).includes(a)", phrase)
}

func (b *tab) click(words string) {
	b.t.Helper()
	b.await("the control", "return control(a)", words)
	at := script[[2]float64](b, `
		control(a).scrollIntoView({block: 'center'});
		const box = control(a).getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2]`, words)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// submit clicks a dialog's button, and waits for the dialog to close.
func (b *tab) submit(words string) {
	b.t.Helper()
	b.click(words)
	b.await("the dialog to close after", "return !document.querySelector('dialog')", words)
}

// fill types over the last field with this label.
func (b *tab) fill(label, value string) {
	b.t.Helper()
	b.await("the field", "field(a)?.focus(); field(a)?.select(); return field(a)", label)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: value})
	OK(b.t, err)
}

// addEntry adds a row to a table of arguments, headers or keys.
func (b *tab) addEntry(button, name, value string) {
	b.t.Helper()
	b.click(button)
	b.await("the new row", "return document.activeElement.matches('.entry input')")
	b.fill("Name", name)
	b.fill("Value", value)
}

func (b *tab) choose(label, option string) {
	b.t.Helper()
	b.await("the option", `
		const option = [...field(a)?.options ?? []].find((o) => o.text === b);
		if (!option) return false;
		option.selected = true;
		return field(a).dispatchEvent(new Event('change', {bubbles: true}))`, label, option)
}

func (b *tab) visit(route string) {
	b.t.Helper()
	b.await("the page", `location.hash = '#/' + a; return true`, route)
	b.await("the section of", `return document.querySelector('nav [aria-current]')?.hash === '#/' + a.split(/[/?]/)[0]`, route)
}

func (b *tab) logIn(user, password string) {
	b.t.Helper()
	b.fill("User", user)
	b.fill("Password", password)
	b.click("Log in")
}

func (b *tab) screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	OK(b.t, err)
	OK(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
}
