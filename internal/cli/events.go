package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// streamSilence is three of the server's keep-alive intervals.
const streamSilence = 30 * time.Second

type eventsCommand struct {
	ID     serviceID `arg:"" default:"/" help:"Print only the events of this app, pod or group."`
	Types  []string  `name:"type" placeholder:"TYPE" help:"Print only these types, such as status_update_event."`
	Remote `embed:""`
}

// Run ends without an error when it is interrupted.
func (c *eventsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		for first := true; ; first = false {
			response, err := s.open(ctx, call{method: http.MethodGet, path: "/v2/events", query: url.Values{"event_type": c.Types}})
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			if !first {
				s.notef("Connected again. Events in between were missed.")
			}
			if err := c.stream(s.output, response); err != nil || !sleep(ctx, retryPause) {
				return err
			}
		}
	})
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// stream returns nil when the stream ends or falls silent.
func (c *eventsCommand) stream(o *output, response *http.Response) error {
	defer response.Body.Close()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return fmt.Errorf("%s did not answer with events; check --url", response.Request.URL.Host)
	}
	lines := bufio.NewReaderSize(&liveReader{response.Body, o}, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return o.flush()
		}
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok {
			continue
		}
		if err := c.show(o, bytes.TrimSpace(data)); err != nil {
			return err
		}
	}
}

// liveReader prints what is buffered before it waits, and gives up on a silent server.
type liveReader struct {
	body io.ReadCloser
	out  *output
}

func (r *liveReader) Read(p []byte) (int, error) {
	if err := r.out.flush(); err != nil {
		return 0, err
	}
	watchdog := time.AfterFunc(streamSilence, func() { r.body.Close() })
	defer watchdog.Stop()
	return r.body.Read(p)
}

func (c *eventsCommand) show(o *output, data []byte) error {
	var e event
	if !o.JSON || c.ID != spec.Root {
		if err := json.Unmarshal(data, &e); err != nil {
			return fmt.Errorf("an event cannot be read: %w", err)
		}
	}
	services := e.services()
	switch {
	case c.ID != spec.Root && !slices.ContainsFunc(services, func(id string) bool { return spec.Within(id, string(c.ID)) }):
	case o.JSON:
		fmt.Fprintf(o.buffer, "%s\n", data)
	default:
		o.linef("%s", e.describe(services))
	}
	return nil
}

// event has the keys, from all of Marathon's types, that go into a line of text.
type event struct {
	EventType, Timestamp                   string
	AppID, RunSpecID, GroupID, URI         string
	TaskID, InstanceID, TaskStatus         string
	Condition, Host, Master, RemoteAddress string
	Message, Reason                        string
	Alive, Healthy                         *bool
	AppDefinition                          struct{ ID string }
	Plan                                   struct {
		ID    string
		Steps []marathon.Step
	}
}

// services returns the apps, pods or group that the event is about.
func (e *event) services() (ids []string) {
	if id := cmp.Or(e.AppID, e.RunSpecID, e.AppDefinition.ID, e.GroupID); id != "" {
		return []string{id}
	}
	if id, ok := strings.CutPrefix(e.URI, "/v2/pods/"); ok {
		return []string{spec.Canonical(spec.Root, id)}
	}
	for _, step := range e.Plan.Steps {
		for _, action := range step.Actions {
			ids = append(ids, cmp.Or(action.App, action.Pod))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (e *event) describe(services []string) string {
	health := ""
	if good := cmp.Or(e.Alive, e.Healthy); good != nil && *good {
		health = "healthy"
	} else if good != nil {
		health = "unhealthy"
	}
	words := []string{
		e.Timestamp, e.EventType, abridge(services, len(services)), cmp.Or(e.TaskID, e.InstanceID, e.Plan.ID),
		cmp.Or(e.TaskStatus, e.Condition, health), cmp.Or(e.Host, e.Master, e.RemoteAddress), cmp.Or(e.Message, e.Reason),
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}
