package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Escape replaces what a terminal would act on or hide, line ends included, with Go's escapes.
func Escape(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; strconv.IsGraphic(r) && utf8.ValidString(char) {
			b.WriteString(char)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToGraphic(char), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// EscapeLines is Escape for text whose line ends are ours.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Escape(lines[i])
	}
	return strings.Join(lines, "\n")
}

// Literal is like Escape but loses nothing: the result is the text itself, or,
// if it starts with a quote, a Go string literal of it.
func Literal(text string) string {
	if strings.HasPrefix(text, `"`) || Escape(text) != text {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// Say prints one line of a command's result.
func Say(format string, a ...any) error {
	_, err := fmt.Println(Escape(fmt.Sprintf(format, a...)))
	return err
}

// Note prints one line on standard error, where it stays out of a result that is piped.
func Note(format string, a ...any) {
	fmt.Fprintln(os.Stderr, Escape(fmt.Sprintf(format, a...)))
}

// JSON writes a value and a line end. With an empty indent it takes one line.
func JSON(w io.Writer, value any, indent string) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder lets DEL, the C1 controls and the bidirectional overrides through.
	for _, r := range plain.String() {
		if r == '\n' || strconv.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := w.Write(safe.Bytes())
	return err
}

// Count returns "1 queue" or "1,200 queues".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Size returns a number of bytes in the units that settings take.
func Size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
