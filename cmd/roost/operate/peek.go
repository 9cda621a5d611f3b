package operate

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/roostmq/roost/cmd/roost/console"
)

const (
	maxPeekPage = 1000
	// The table shows the start of each body. JSON has as much as the API gives.
	tableBodyBytes = 100
	jsonBodyBytes  = 1 << 20
)

// Peek shows messages and changes nothing.
type Peek struct {
	Session
	OneQueue
	Count int    `short:"n" default:"10" help:"How many messages to show."`
	From  string `placeholder:"ID" help:"Start at this message."`
}

type browsed struct {
	ID, Exchange, Payload string
	Unacked, Redelivered  bool
	RoutingKey            string `json:"routing_key"`
	PublishedAt           int64  `json:"published_at"`
	Encoding              string `json:"payload_encoding"`
	Bytes                 int64  `json:"payload_bytes"`
}

func (c *Peek) Run(s *Session) error {
	if c.Count < 1 {
		return fmt.Errorf("--count: want at least 1, not %d", c.Count)
	}
	route, items := c.route("messages"), []json.RawMessage{}
	route.Query.Set("truncate", fmt.Sprint(tableBodyBytes))
	if s.JSON {
		route.Query.Set("truncate", fmt.Sprint(jsonBodyBytes))
	}
	for next := c.From; len(items) < c.Count; {
		if next != "" {
			route.Query.Set("from", next)
		}
		route.Query.Set("count", fmt.Sprint(min(c.Count-len(items), maxPeekPage)))
		var page struct {
			Items []json.RawMessage
			Next  string
		}
		if err := s.api.Get(route, &page); err != nil {
			return c.orMissing(err)
		}
		if items, next = append(items, page.Items...), page.Next; next == "" {
			break
		}
	}
	if s.JSON {
		return printJSON(items)
	}
	table := console.NewTable(">ID", "STATE", ">AGE", "EXCHANGE", "KEY", ">SIZE", "BODY")
	for _, item := range items {
		var m browsed
		if err := json.Unmarshal(item, &m); err != nil {
			return err
		}
		table.Row(m.ID, m.state(), since(m.PublishedAt), m.Exchange, m.RoutingKey, console.Size(m.Bytes), m.body())
	}
	return table.Print()
}

func (m browsed) state() string {
	switch {
	case m.Unacked:
		return "unacked"
	case m.Redelivered:
		return "returned"
	}
	return "ready"
}

func (m browsed) body() string {
	body := m.Payload
	if decoded, err := base64.StdEncoding.DecodeString(body); m.Encoding == "base64" && err == nil {
		body = string(decoded)
	}
	if int64(len(body)) < m.Bytes {
		body += "…"
	}
	return body
}
