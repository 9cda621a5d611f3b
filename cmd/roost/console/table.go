package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
)

// maxColumn keeps one long name from padding every other row.
const maxColumn = 80

// Table lines up cells by their width on screen.
type Table struct {
	rows  [][]string
	right []bool
}

// NewTable starts a table. Headings are ours, and are not escaped. One that starts with ">" aligns its column to the right.
func NewTable(headings ...string) *Table {
	t := &Table{rows: [][]string{nil}}
	for _, heading := range headings {
		heading, right := strings.CutPrefix(heading, ">")
		t.rows[0], t.right = append(t.rows[0], heading), append(t.right, right)
	}
	return t
}

// NewPairs starts a table of names and values, which has no headings.
func NewPairs() *Table { return &Table{right: make([]bool, 2)} }

// Row adds a cell for each column. An empty cell is shown as "-".
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(Escape(fmt.Sprint(cell)), "-")
	}
	t.rows = append(t.rows, row)
}

func (t *Table) String() string {
	widths := make([]int, len(t.right))
	for _, row := range t.rows {
		for i, cell := range row {
			if width := uniseg.StringWidth(cell); width <= maxColumn {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var b strings.Builder
	for _, row := range t.rows {
		var line string
		for i, cell := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell)))
			if t.right[i] {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// Print writes the table to standard output.
func (t *Table) Print() error {
	_, err := fmt.Print(t)
	return err
}

// Bar draws a share, from 0 to 1.
func Bar(share float64) string {
	const width = 20
	full := min(max(int(share*width+0.5), 0), width)
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}
