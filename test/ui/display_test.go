//go:build ui

package ui

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) focusIsOn(words string) {
	b.t.Helper()
	b.await("the focus on", "const e = document.activeElement; return (e.ariaLabel ?? e.textContent) === a || e === field(a)", words)
}

func (b *tab) tabTo(words string) {
	b.t.Helper()
	b.await("the control", "return control(a)", words)
	for range 60 {
		if script[bool](b, "return document.activeElement === control(a)", words) {
			Equal(b.t, "focus ring", script[string](b, "return getComputedStyle(document.activeElement).outlineStyle"), "solid")
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab does not reach %q", words)
}

func TestKeyboardAlone(t *testing.T) {
	ch := Open(t, 0)
	ch.Put(ch.Declare("typed", nil), "kept")
	b := openTab(t, Cluster(t).Nodes[0])
	b.focusIsOn("User")
	b.press("guest" + kb.Tab + "guest" + kb.Enter)
	b.focusIsOn("Overview")
	b.tabTo("Queues")
	b.press(kb.Enter)
	b.sees("Declare a queue")
	// press would send the character apart from the key, which no page can prevent.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	OK(t, err)
	b.focusIsOn("Filter by name")
	b.press("typ")
	b.sees("1 of")
	b.tabTo("typed")
	b.press(kb.Enter)
	b.sees("Queue in / typed")

	b.tabTo("Purge")
	for _, backOut := range []string{kb.Escape, kb.Enter} {
		b.press(kb.Enter)
		b.focusIsOn("Cancel")
		b.press(backOut)
		b.await("the dialog to close", "return !document.querySelector('dialog')")
		b.focusIsOn("Purge")
	}
	ch.Ready("typed", 1)
	b.press(kb.Enter)
	b.focusIsOn("Cancel")
	b.press(kb.Tab + kb.Enter)
	ch.Ready("typed", 0)
}

func TestNarrowScreen(t *testing.T) {
	ch := Open(t, 0)
	q := ch.Declare(strings.Repeat("long", 30), nil)
	ch.Subscribe(q, nil)
	b := asGuest(t, "")
	b.do(chromedp.EmulateViewport(375, 740))
	fits := func(name string) {
		t.Helper()
		b.seesNo("Loading…")
		b.await("no sideways scrolling of", "return [document.documentElement, ...document.querySelectorAll('dialog')].every((e) => e.scrollWidth <= e.clientWidth)", name)
		b.screenshot("narrow-" + name)
	}
	fits("overview")
	for _, section := range []string{"cluster", "exchanges", "connections", "channels", "policies", "vhosts", "users", "queues"} {
		b.visit(section)
		fits(section)
	}
	b.await("the queue list to fit", "return all('.scroll').every((e) => e.scrollWidth <= e.clientWidth)")
	b.click(q)
	b.sees("Has room")
	fits("queue")
	b.click("Publish")
	b.addEntry("Add header", "a", "b")
	fits("publish")
}

func TestLightAndDark(t *testing.T) {
	b := asGuest(t, "")
	system := func(scheme string) {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		OK(t, err)
	}
	looks := func(scheme string) {
		t.Helper()
		b.await("the colours to be", `
			const [page, ink] = ['backgroundColor', 'color'].map((name) => Number(getComputedStyle(document.body)[name].match(/\d+/)));
			return all('canvas').length === 2 && (a === 'dark' ? ink - page : page - ink) > 150`, scheme)
	}
	system("light")
	looks("light")
	b.screenshot("light")
	system("dark")
	looks("dark")
	b.screenshot("dark")
	b.choose("Theme", "Theme: light")
	looks("light")
	b.do(chromedp.Reload())
	looks("light")
}
