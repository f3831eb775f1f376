package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Terminal is where a command reads and writes. Results go to Out, and remarks to Err.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	// Live allows output to be redrawn in place, and Colour allows colour.
	Live, Colour bool
}

// NewTerminal gives plain output unless out is a capable terminal.
func NewTerminal(in io.Reader, out, errs io.Writer) *Terminal {
	live := isTerminal(out) && os.Getenv("TERM") != "dumb"
	return &Terminal{In: in, Out: out, Err: errs, Live: live, Colour: live && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Format is the flag that chooses between text and JSON.
type Format struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// output is a command's buffered Out. Whatever it prints has its control
// characters spelt out, since most of it was written by users and their tasks.
// With --json, only documents are printed.
type output struct {
	*Terminal
	Format
	buffer *bufio.Writer
	// drawn counts the lines that the next output replaces.
	drawn int
}

// print runs a command's body, and reports a failure to write.
func (f Format) print(t *Terminal, body func(*output) error) error {
	o := &output{Terminal: t, Format: f, buffer: bufio.NewWriterSize(t.Out, 64<<10)}
	err := body(o)
	o.erase()
	if failed := o.flush(); err == nil {
		return failed
	}
	return err
}

// flush returns the first error that any write has had.
func (o *output) flush() error { return o.buffer.Flush() }

type colour string

const (
	plain  colour = ""
	red    colour = "\x1b[31m"
	green  colour = "\x1b[32m"
	yellow colour = "\x1b[33m"
	reset  colour = "\x1b[0m"
)

func (o *output) linef(format string, args ...any) { o.paintf(plain, format, args...) }

func (o *output) paintf(c colour, format string, args ...any) {
	if o.JSON {
		return
	}
	o.erase()
	text := oneLine(fmt.Sprintf(format, args...))
	if o.Colour && c != plain {
		text = string(c) + text + string(reset)
	}
	fmt.Fprintln(o.buffer, text)
}

// draw shows lines until the next output. They are cut at the edge of the
// screen, because wrapped ones could not be counted.
func (o *output) draw(lines []string) {
	const wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	o.erase()
	for _, line := range lines {
		fmt.Fprintln(o.buffer, wrapOff+oneLine(line)+wrapOn)
	}
	o.drawn = len(lines)
}

func (o *output) erase() {
	if o.drawn > 0 {
		fmt.Fprintf(o.buffer, "\r\x1b[%dA\x1b[J", o.drawn)
		o.drawn = 0
	}
}

// notef writes to Err, after all that has been printed so far.
func (o *output) notef(format string, args ...any) {
	o.erase()
	_ = o.flush() // the next flush reports it again
	fmt.Fprintln(o.Err, oneLine(fmt.Sprintf(format, args...)))
}

// table aligns the rows' cells. An empty one is shown as a dash, so that awk counts right.
func (o *output) table(rows [][]string) {
	if o.JSON {
		return
	}
	w := tabwriter.NewWriter(o.buffer, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // the buffer keeps the error
}

// document prints value as one line, if JSON was asked for.
func (o *output) document(value any) error {
	if !o.JSON {
		return nil
	}
	encoder := json.NewEncoder(o.buffer)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// oneLine spells out the characters that would move the cursor or reorder text.
func oneLine(text string) string { return escape(text, "") }

// escape is oneLine, except for the characters in kept.
func escape(text, kept string) string {
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) || r >= 0x200 && unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(kept, r)
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// count returns "1 task" or "2 tasks".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// age says roughly how long ago something was.
func age(since state.Time) string {
	switch d := max(0, time.Since(since.Time())); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

// abridge joins the first few of total items.
func abridge(items []string, total int) string {
	const most = 3
	shown := items[:min(len(items), most)]
	if total > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
	}
	return strings.Join(shown, ", ")
}
