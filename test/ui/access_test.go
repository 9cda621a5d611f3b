//go:build ui

package ui

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestLoggingInAndOut(t *testing.T) {
	api(t, "PUT", "/users/viewer", object{"password": "first", "tags": "management"}, nil)
	t.Cleanup(func() { api(t, "DELETE", "/users/viewer", nil, nil) })
	b := openTab(t, Cluster(t).Nodes[1])
	b.expectFailures("401")
	b.logIn("viewer", "wrong")
	b.await("the refusal", "return all('[role=alert]').length")
	b.screenshot("login")

	b.logIn("viewer", "first")
	b.sees("through n1", "No queues.")
	Equal(t, "sections", script[string](b, "return text(all('nav')[0])"), "Overview Queues Exchanges Connections Channels Policies Vhosts")
	b.do(chromedp.Reload())
	b.click("Log out viewer")
	b.do(chromedp.Reload())
	b.logIn("viewer", "first")
	b.choose("Refresh", "Refresh: 1 s")

	api(t, "PUT", "/users/viewer", object{"password": "second"}, nil)
	b.sees("Your session has ended.")
}

func TestUsersVhostsAndPermissions(t *testing.T) {
	b := asGuest(t, "vhosts")
	b.click("Add a vhost")
	b.fill("Name", "billing")
	b.submit("Save")
	b.sees("Vhost billing", "guest .* .* .*")

	b.click("Users")
	b.click("Add a user")
	b.fill("Name", "guest")
	b.fill("Password", "s3cret")
	b.fill("Password again", "secret")
	b.click("Save")
	b.sees("The two passwords differ.")
	b.fill("Password again", "s3cret")
	b.click("Save")
	b.sees("A user with this name exists.")
	b.fill("Name", "ann")
	b.click("monitoring Sees every vhost, connection and node.")
	b.screenshot("add-user")
	b.submit("Save")
	b.sees("User ann", "Tags monitoring")

	b.click("Set permissions")
	b.choose("Vhost", "billing")
	b.fill("Configure", "^ann-")
	b.submit("Save")
	b.click("Set topic permissions")
	b.choose("Vhost", "billing")
	b.fill("Write", "^eu")
	b.submit("Save")
	b.sees("billing ^ann- .* .*", "billing amq.topic ^eu .*")
	b.screenshot("user")
	b.click("Edit")
	b.click("policymaker Also changes policies there.")
	b.submit("Save")
	b.sees("Tags policymaker monitoring")
	Equal(t, "ann can connect", connects(t, "ann", "s3cret", "billing"), true)
	b.click("Clear")
	b.submit("Clear")
	Equal(t, "ann can connect", connects(t, "ann", "s3cret", "billing"), false)

	b.expectFailures("404")
	b.click("Delete")
	b.submit("Delete")
	b.sees("1 in all")

	b.visit("vhosts/billing")
	b.click("Delete")
	b.fill("Type its name to confirm", "biling")
	b.click("Delete")
	b.sees("That is not the name of this vhost.")
	b.fill("Type its name to confirm", "billing")
	b.submit("Delete")
	b.sees("1 in all")
}

func TestPolicies(t *testing.T) {
	ch := Open(t, 0)
	q := ch.Declare("capped", nil)
	ch.Put(q, "a", "b", "c")
	b := asGuest(t, "policies")
	b.click("Add a policy")
	b.fill("Name", "cap")
	b.choose("Vhost", "/")
	b.fill("Pattern", "^capped$")
	b.addEntry("Add key", "max-size", "2")
	b.expectFailures("400")
	b.click("Save")
	b.sees("unsupported key 'max-size'")
	b.fill("Name", "max-length")
	b.submit("Save")
	ch.Ready(q, 2)

	b.click("Edit")
	b.fill("Value", "1")
	b.addEntry("Add key", "locality", "strict")
	b.screenshot("policy")
	b.submit("Save")
	ch.Ready(q, 1)
	b.visit("queues/%2F/" + q)
	b.sees(`Policy cap locality "strict" max-length 1`)

	b.click("cap")
	b.sees("Policies Add a policy")
	b.click("Delete")
	b.submit("Delete")
	b.sees("No policies match.")
	ch.Put(q, "d")
	ch.Ready(q, 2)
}

func TestDefinitions(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "in.json")
	OK(t, os.WriteFile(file, []byte("\ufeff"+`{"queues": [{"vhost": "/", "name": "imported", "durable": true},
		{"vhost": "/", "name": "log", "durable": true, "arguments": {"x-queue-type": "stream"}}]}`), 0o600))
	b := asGuest(t, "vhosts")
	b.click("Import definitions")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{file}))
	b.click("Check")
	b.sees("The file can be imported.", "queue 'log'")
	Open(t, 0).QueueGone("imported")
	b.submit("Import")
	t.Cleanup(func() { api(t, "DELETE", "/queues/%2F/imported", nil, nil) })

	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
	OK(t, err)
	b.click("Export definitions")
	b.submit("Download")
	Eventually(t, "the export holds the imported queue", true, func() bool {
		type queue struct{ Name string }
		var exported struct{ Queues []queue }
		text, _ := os.ReadFile(filepath.Join(dir, "roost-definitions.json")) // It is not there until it is whole.
		return json.Unmarshal(text, &exported) == nil && slices.Contains(exported.Queues, queue{"imported"})
	})
}

func connects(t *testing.T, user, password, vhost string) bool {
	t.Helper()
	uri := URI(t, 2)
	uri.Username, uri.Password, uri.Vhost = user, password, vhost
	conn, err := amqp.Dial(uri.String())
	if err == nil {
		OK(t, conn.Close())
	}
	return err == nil
}
