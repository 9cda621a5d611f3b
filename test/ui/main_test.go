//go:build ui

package ui

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/roostmq/roost/test/conformance/harness"
)

var screenshots = flag.String("screenshots", "", "the `directory` to save screenshots in")

// startBrowser starts a Chromium that ends with the test. chromedp turns its sandbox off only for root.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests need Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, _ := chromedp.NewContext(allocator)
	OK(t, chromedp.Do(browser))
	t.Cleanup(func() { OK(t, chromedp.Cancel(browser)) })
	return browser
}

func TestMain(m *testing.M) {
	flag.Parse()
	if *screenshots != "" {
		if err := os.MkdirAll(*screenshots, 0o755); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	Main(m)
}

// api calls the HTTP API behind the page's back, to set something up or to see what a click did.
func api(t *testing.T, method, path string, request, reply any) {
	t.Helper()
	OK(t, Cluster(t).Nodes[0].API(method, path, request, reply))
}

type object = map[string]any
