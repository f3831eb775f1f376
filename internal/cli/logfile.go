package cli

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// maxLine is the length at which a line is printed without waiting for its end.
	maxLine = 64 << 10
	// tailWindow is how much of a file's end is searched for lines at first, and maxTailWindow at most.
	tailWindow, maxTailWindow = 16 << 10, 16 << 20
)

// logPrinter lets several files print at once, a line at a time.
type logPrinter struct {
	session
	mu sync.Mutex
}

// logLine is the JSON form of a line.
type logLine struct {
	Task string `json:"task"`
	File string `json:"file"`
	Line string `json:"line"`
}

// logFile reads the stdout or stderr of one task.
type logFile struct {
	*logPrinter
	source
	file string
	// named is set for a task that the user gave, and that therefore need not exist.
	named bool
	// offset is where the next read starts.
	offset int64
	// partial is a line that has yet to end.
	partial string
}

func (f *logFile) read(ctx context.Context, offset int64) (wire.Log, error) {
	return f.log(ctx, f.task, f.file, offset)
}

func (c *client) log(ctx context.Context, task, file string, offset int64) (wire.Log, error) {
	return get[wire.Log](ctx, c, v1+"/logs/"+task, url.Values{"file": {file}, "offset": {strconv.FormatInt(offset, 10)}})
}

// readToEnd reads from an offset up to the size that the file had at first, and returns the last part.
func (f *logFile) readToEnd(ctx context.Context, offset int64, take func(wire.Log) error) (wire.Log, error) {
	for end := int64(-1); ; {
		part, err := f.read(ctx, offset)
		if err != nil {
			return part, err
		}
		if end < 0 {
			end = part.Size
		}
		if err := take(part); err != nil || part.Next >= min(end, part.Size) {
			return part, err
		}
		offset = part.Next
	}
}

// catchUp prints what is new, or with tail the last lines, and reports whether more can come.
func (f *logFile) catchUp(ctx context.Context, tail *uint16) (more bool, _ error) {
	if tail == nil {
		last, err := f.readToEnd(ctx, f.offset, func(part wire.Log) error {
			f.offset = part.Next
			return f.write(part.Data)
		})
		return !last.Ended || last.Next < last.Size, err
	}
	for window := int64(tailWindow); ; window *= 4 {
		var text strings.Builder
		whole := false
		last, err := f.readToEnd(ctx, -window, func(part wire.Log) error {
			whole = whole || part.Offset == 0
			text.WriteString(part.Data)
			return nil
		})
		if err != nil {
			return true, err
		}
		if lines, enough := lastLines(text.String(), int(*tail)); enough || whole || window >= maxTailWindow {
			f.offset = last.Next
			return true, f.write(lines)
		}
	}
}

// lastLines returns the last n lines, and whether the text has anything before them.
func lastLines(text string, n int) (_ string, enough bool) {
	if n == 0 {
		return "", true
	}
	before := strings.TrimSuffix(text, "\n")
	for range n {
		at := strings.LastIndexByte(before, '\n')
		if at < 0 {
			return text, false
		}
		before = before[:at]
	}
	return text[len(before)+1:], true
}

func (f *logFile) dump(ctx context.Context, tail *uint16) error {
	_, err := f.catchUp(ctx, tail)
	return errors.Join(err, f.finish())
}

// follow returns when the task has ended. It outlasts a sandbox that is not there yet and an agent that is away.
func (f *logFile) follow(ctx context.Context, tail *uint16) (err error) {
	defer func() { err = errors.Join(err, f.finish()) }()
	for complaint := ""; ; {
		more, err := f.catchUp(ctx, tail)
		_, refused := errors.AsType[*refusal](err)
		pause := taskPoll
		switch {
		case err == nil && !more:
			return nil
		case err == nil:
			tail, pause, complaint, f.named = nil, logPoll, "", false
		case !refused:
			return err
		case isMissing(err):
			if present, failure := f.present(ctx); !present && f.named {
				return err
			} else if !present {
				return failure
			}
		case err.Error() != complaint:
			complaint = err.Error()
			f.mu.Lock()
			f.notef("%s: %s", f.task, complaint)
			f.mu.Unlock()
		}
		if !sleep(ctx, pause) {
			return nil
		}
	}
}

// present reports whether the task is among those of its app or pod.
func (f *logFile) present(ctx context.Context) (bool, error) {
	ref, _ := spec.ParseTaskID(f.task)
	// An instance is found by its first task's id, which is the instance's id for a pod's other tasks.
	search := f.task
	if ref.Container != spec.AppContainer {
		search = ref.Instance
	}
	page, err := f.instances(ctx, serviceID(ref.RunID()), search, 1)
	if isMissing(err) {
		return false, nil
	}
	return page.Total > 0, err
}

// write passes the text on as it is, unless it has to be told from other tasks' lines.
func (f *logFile) write(text string) error {
	if f.label != "" || f.JSON {
		text = f.partial + text
		whole := strings.LastIndexByte(text, '\n') + 1
		if text, f.partial = text[:whole], text[whole:]; len(f.partial) >= maxLine {
			text, f.partial = text+f.partial+"\n", ""
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.JSON {
		for line := range strings.Lines(text) {
			if err := f.document(logLine{f.task, f.file, strings.TrimSuffix(line, "\n")}); err != nil {
				return err
			}
		}
		return f.flush()
	}
	return f.print(text)
}

func (f *logFile) print(text string) error {
	to := f.Out
	if f.file == "stderr" {
		to = f.Err
	}
	if f.Live || isTerminal(to) {
		text = escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
	}
	if f.label != "" {
		var labelled strings.Builder
		for line := range strings.Lines(text) {
			labelled.WriteString("[" + f.label + "] " + line)
		}
		text = labelled.String()
	}
	if text == "" {
		return nil
	}
	_, err := io.WriteString(to, text)
	return err
}

func (f *logFile) finish() error {
	if f.partial == "" {
		return nil
	}
	return f.write("\n")
}
