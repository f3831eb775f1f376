// Package manual holds the documentation to the product: its tables are current, its links resolve and its guides work.
package manual

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("manual.update", false, "rewrite the generated tables of the manual")

// Generated fails the test unless the page has this text between <!-- generated: NAME --> and <!-- end -->.
// With -manual.update it puts the text there.
func Generated(t *testing.T, page, name, text string) {
	t.Helper()
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	begin, end := "<!-- generated: "+name+" -->\n", "\n<!-- end -->"
	before, rest, _ := strings.Cut(string(content), begin)
	present, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("%s has no generated part %q", page, name)
	case present == text:
	case *update:
		if err := os.WriteFile(page, []byte(before+begin+text+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("the %s in %s are out of date; run `make docs`. -page +code:\n%s", name, page, cmp.Diff(present, text))
	}
}

// Row returns one line of a Markdown table.
func Row(cells ...string) string {
	line := "|"
	for _, cell := range cells {
		line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return line + "\n"
}

// Head returns the first two lines of a Markdown table.
func Head(columns ...string) string {
	return Row(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
}
