package console

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

func TestEscapeAndLiteral(t *testing.T) {
	for text, want := range map[string]string{
		`zürich 東京 a\b "q"`: `zürich 東京 a\b "q"`,
		"\x1b[2J\r\n\t":     `\x1b[2J\r\n\t`,
		"\u009b\x9b\x7f":    `\u009b\x9b\x7f`,
		"a\u202eb\ufffd":    `a\u202eb` + "\ufffd",
		`"quoted"`:          `"quoted"`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s", text, got)
		}
		back := Literal(text)
		if strings.HasPrefix(back, `"`) {
			back, _ = strconv.Unquote(back)
		}
		if back != text {
			t.Errorf("Literal(%q) reads back as %q", text, back)
		}
	}
}

func TestJSONEscapesWhatTheEncoderLetsThrough(t *testing.T) {
	const text = "é<\x7f\u009b\u202e\U000e0001"
	var out strings.Builder
	var back string
	if err := JSON(&out, text, ""); err != nil || out.String() != `"é<\u007f\u009b\u202e\udb40\udc01"`+"\n" {
		t.Errorf("got %s, %v", &out, err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text {
		t.Errorf("it reads back as %q, %v", back, err)
	}
}

func TestTableAlignsByWidthOnScreen(t *testing.T) {
	table := NewTable("NAME", ">N", "NOTE")
	table.Row("東京都", 1200, "")
	table.Row("a\n", 7, "x")
	if want := "NAME       N  NOTE\n東京都  1200  -\na\\n        7  x\n"; table.String() != want {
		t.Errorf("got\n%swant\n%s", table, want)
	}
}
