package recording

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	masked = "stripped"
	// shortestSecret keeps values such as 1 and on from being replaced all over free text.
	shortestSecret = 4
)

// Strip copies a recording without what spec.Run.Redacted hides, wherever that
// appears, and without the opaque data of Mesos events. It runs no core, so a
// difference or a crash in the original is still in the copy.
//
// It returns how many steps dst has: after a *replay.Error, all those before it.
func Strip(ctx context.Context, dst io.Writer, src io.ReadSeeker) (steps int, err error) {
	s := &stripper{key: []byte(rand.Text()), aliases: map[string]string{}, quoted: strings.NewReplacer()}
	// A message can quote a value before the definition that shows it to be one, so the first pass only learns.
	if err := s.copy(ctx, io.Discard, src); err != nil && !errors.As(err, new(*replay.Error)) {
		return 0, err
	}
	if _, err := src.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(s.aliases), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, s.aliases[value])
		}
	}
	s.quoted, s.steps = strings.NewReplacer(pairs...), 0
	err = s.copy(ctx, dst, src)
	return s.steps, err
}

type stripper struct {
	// key is never stored, so an alias cannot be tested against a guess.
	key     []byte
	aliases map[string]string
	quoted  *strings.Replacer
	encoder encoder
	steps   int
}

func (s *stripper) alias(value string) string {
	if s.aliases[value] == "" {
		mac := hmac.New(sha256.New, s.key)
		mac.Write([]byte(value))
		s.aliases[value] = fmt.Sprintf("%s-%.8x", masked, mac.Sum(nil))
	}
	return s.aliases[value]
}

func (s *stripper) copy(ctx context.Context, dst io.Writer, src io.Reader) error {
	reader, err := replay.NewReader(src)
	if err != nil {
		return err
	}
	if reader.Capture() {
		return errors.New("only a recording can be stripped, and this is a master's stream")
	}
	source, w := recorded{reader: reader}, replay.NewWriter(dst)
	for ctx.Err() == nil {
		c, err := source.next()
		if err == nil {
			err = s.write(w, c)
		}
		if err != nil || w.Buffered() >= flushSize {
			err = cmp.Or(w.Flush(), err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *stripper) write(w *replay.Writer, c *cue) error {
	if c.start != nil {
		records := state.New()
		for record := range c.records.Records() {
			records.Apply(state.Change{Record: s.record(record)})
		}
		c.start.Stripped = true
		c.start.write(w, c.input.At, &records.View)
		return nil
	}
	c.input.Message = s.message(c.input.Message)
	s.steps++
	if err := writeInput(w, c.input); err != nil || !c.Decided {
		return err
	}
	d, err := s.decision(c.Step)
	if err != nil {
		return &replay.Error{Offset: c.Offset, Err: err}
	}
	return writeDecision(w, &s.encoder, d)
}

func (s *stripper) decision(step replay.Step) (d decision, err error) {
	if d.outcome, err = decodeOutcome(step.Outcome); err != nil {
		return d, err
	}
	for i, change := range d.changes {
		if _, secret := change.Record.(*state.Secret); secret || !change.Remove {
			d.changes[i].Record = s.record(change.Record)
		}
	}
	for _, wire := range step.Calls {
		call, err := maskCall(wire)
		if err != nil {
			return d, err
		}
		d.calls = append(d.calls, call)
	}
	return d, nil
}

func (s *stripper) record(record state.Record) state.Record {
	if definition, ok := record.(*state.Definition); ok {
		return (*state.Definition)((*spec.Run)(definition).Redacted(s.alias))
	}
	if secret, ok := record.(*state.Secret); ok {
		return s.secret(secret)
	}
	if run, ok := record.(*state.JobRun); ok {
		stripped := *run
		stripped.Command, record = s.command(run.Command), &stripped
	}
	return state.Rewriter(s.quoted.Replace).Record(record)
}

// command hides each word of a one-off's command. A shell's text of several words stands for that of their aliases.
func (s *stripper) command(words []string) (hidden []string) {
	for _, word := range words {
		if word != "" {
			word = s.alias(word)
		}
		hidden = append(hidden, word)
	}
	if len(words) > 1 {
		s.aliases[spec.ShellWords(words)] = spec.ShellWords(hidden)
	}
	return hidden
}

// message may change its argument.
func (s *stripper) message(message scheduler.Message) scheduler.Message {
	switch m := message.(type) {
	case scheduler.Deploy:
		for i, run := range m.Put {
			m.Put[i] = run.Redacted(s.alias)
		}
	case scheduler.StartRun:
		m.Command = s.command(m.Command)
		return m
	case scheduler.Mesos:
		s.event(m.Event.Event)
	}
	return rewriteMessage(s.secretsIn(message), s.quoted.Replace)
}

func (s *stripper) event(event *mesosapi.Event) {
	if event.Update != nil {
		// The Docker executor puts the whole output of `docker inspect` in Data.
		status := &event.Update.Status
		if status.Data, status.Labels = nil, nil; status.Message != nil {
			status.Message = new(s.quoted.Replace(*status.Message))
		}
	}
	if event.Message != nil {
		event.Message.Data = []byte(masked)
	}
}

// maskCall blanks every place in a call that can hold something of what Strip
// hides. Fields that mesos-go lacks are dropped, since there is no telling what they hold.
func maskCall(wire []byte) (mesosclient.Call, error) {
	call, err := mesosclient.DecodeCall(wire)
	if err == nil {
		mask(reflect.ValueOf(call.Accept))
	}
	return mesosclient.Call{Message: call}, err
}

func mask(value reflect.Value) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			mask(value.Index(i))
		}
	case reflect.Struct:
		switch v := value.Addr().Interface().(type) {
		case *mesos.Resource:
			return // its labels say whose reservation it is
		case *mesos.Label:
			v.Value = nil
		case *mesos.CommandInfo:
			if v.Value != nil {
				v.Value = new(masked)
			}
			for i := range v.Arguments {
				v.Arguments[i] = masked
			}
		case *mesos.Environment:
			// A long label has no variable, and its alias has one.
			v.Variables = slices.DeleteFunc(v.Variables, func(e mesos.Environment_Variable) bool {
				return strings.HasPrefix(e.Name, "MARATHON_APP_LABEL_")
			})
		case *mesos.Environment_Variable:
			if v.Value != nil {
				v.Value = new(masked)
			}
		case *mesos.Secret:
			v.Reference, v.Value = nil, nil
		case *mesos.Credential:
			v.Secret = nil
		case *mesos.CommandInfo_URI:
			v.Value = masked
		case *mesos.Parameter:
			v.Value = masked
		}
		for i := range value.NumField() {
			mask(value.Field(i))
		}
	default:
	}
}
