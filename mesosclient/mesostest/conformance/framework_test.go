package conformance_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

const (
	protobuf = "application/x-protobuf"
	// patience bounds the wait for what must come.
	patience = time.Minute
	// lull is how long we watch for what must not come: several rounds of allocation.
	lull = 400 * time.Millisecond
)

var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: patience},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post speaks plain HTTP, where mesosclient would hide or prevent what is under test.
// Headers are name, value pairs; an empty value removes a default.
func post(t *testing.T, addr string, body []byte, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+addr+"/api/v1/scheduler", bytes.NewReader(body))
	require(t, err)
	for pair := range slices.Chunk(append([]string{"Content-Type", protobuf, "Accept", protobuf}, headers...), 2) {
		if request.Header.Del(pair[0]); pair[1] != "" {
			request.Header.Set(pair[0], pair[1])
		}
	}
	response, err := client.Do(request)
	require(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func answered(t *testing.T, response *http.Response, status int, text string) {
	t.Helper()
	if response.StatusCode == http.StatusOK && response.Header.Get("Mesos-Stream-Id") != "" {
		t.Fatalf("got a stream, want %d %q", status, text)
	}
	body, err := io.ReadAll(response.Body)
	require(t, err)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("got %d %q, want %d %q", response.StatusCode, body, status, text)
	}
}

func encode(t *testing.T, call *scheduler.Call) []byte {
	t.Helper()
	body, err := call.Marshal()
	require(t, err)
	return body
}

type capability = mesos.FrameworkInfo_Capability_Type

// frameworkInfo describes a checkpointing framework of role "web", with the usual capabilities but those given.
func frameworkInfo(t *testing.T, without ...capability) *mesos.FrameworkInfo {
	me, err := user.Current()
	require(t, err)
	info := &mesos.FrameworkInfo{
		User: me.Username, Name: "conformance", Principal: new("conformance"),
		Checkpoint: new(true), FailoverTimeout: new(3600.0),
	}
	for _, c := range []capability{
		mesos.FrameworkInfo_Capability_MULTI_ROLE, mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT,
		mesos.FrameworkInfo_Capability_PARTITION_AWARE, mesos.FrameworkInfo_Capability_TASK_KILLING_STATE,
		mesos.FrameworkInfo_Capability_REGION_AWARE,
	} {
		if !slices.Contains(without, c) {
			info.Capabilities = append(info.Capabilities, mesos.FrameworkInfo_Capability{Type: c})
		}
	}
	if !slices.Contains(without, mesos.FrameworkInfo_Capability_MULTI_ROLE) {
		info.Roles = []string{"web"}
	}
	return info
}

// framework is one subscription. Events wait in a backlog until a scenario asks for their kind.
type framework struct {
	t              *testing.T
	info           *mesos.FrameworkInfo
	master, stream string
	hangUp         func()

	events  chan *scheduler.Event // closed when the stream ends
	ended   error                 // valid once events is closed
	backlog []*scheduler.Event
	acked   map[string]bool // by uuid
}

// open sends a SUBSCRIBE that is answered with a stream.
func open(t *testing.T, c cluster, subscribe *scheduler.Call) *framework {
	t.Helper()
	info := *subscribe.Subscribe.FrameworkInfo
	f := &framework{t: t, info: &info, events: make(chan *scheduler.Event), acked: map[string]bool{}}
	f.master, _ = c.masters()
	response := post(t, f.master, encode(t, subscribe))
	if response.StatusCode != http.StatusOK {
		answered(t, response, http.StatusOK, "")
		t.FailNow()
	}
	f.stream = response.Header.Get("Mesos-Stream-Id")
	f.hangUp = func() { _ = response.Body.Close() }
	go func() {
		defer close(f.events)
		f.ended = f.read(t.Context(), response.Body)
	}()
	return f
}

func (f *framework) read(ctx context.Context, body io.Reader) error {
	for records := recordio.NewReader(body, 0); ; {
		record, err := records.Next()
		if err != nil {
			return err
		}
		event, err := mesosclient.DecodeEvent(record)
		if err != nil {
			return err
		}
		select {
		case f.events <- event:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func subscribeWith(t *testing.T, c cluster, call *scheduler.Call) *framework {
	t.Helper()
	f := open(t, c, call)
	first := f.await("the first event", func(*scheduler.Event) bool { return true })
	if first.Type != scheduler.Event_SUBSCRIBED {
		t.Fatalf("the first event is %v", first)
	}
	equal(t, "heartbeat interval", first.Subscribed.GetHeartbeatIntervalSeconds(), 15)
	f.info.ID = first.Subscribed.FrameworkID
	return f
}

func subscribe(t *testing.T, c cluster, without ...capability) *framework {
	t.Helper()
	return subscribeWith(t, c, calls.Subscribe(frameworkInfo(t, without...)))
}

func (f *framework) resubscribe(c cluster) *framework {
	f.t.Helper()
	next := subscribeWith(f.t, c, calls.Subscribe(f.info))
	next.acked = f.acked
	return next
}

func (f *framework) try(call *scheduler.Call) *http.Response {
	f.t.Helper()
	call.FrameworkID = f.info.ID
	return post(f.t, f.master, encode(f.t, call), "Mesos-Stream-Id", f.stream)
}

func (f *framework) send(call *scheduler.Call) {
	f.t.Helper()
	answered(f.t, f.try(call), http.StatusAccepted, "")
}

// take removes the first event that matches, waiting for it for so long.
func (f *framework) take(wait time.Duration, match func(*scheduler.Event) bool) (*scheduler.Event, error) {
	if i := slices.IndexFunc(f.backlog, match); i >= 0 {
		event := f.backlog[i]
		f.backlog = slices.Delete(f.backlog, i, i+1)
		return event, nil
	}
	for timeout := time.After(wait); ; {
		select {
		case event, open := <-f.events:
			if !open {
				return nil, f.ended
			}
			if update := event.Update; update != nil && f.acked[string(update.Status.UUID)] {
				// The acknowledgement crossed a resend, or died with an agent or a master.
				f.try(acknowledgement(update.Status))
				continue
			}
			if match(event) {
				return event, nil
			}
			f.backlog = append(f.backlog, event)
		case <-timeout:
			return nil, context.DeadlineExceeded
		}
	}
}

func (f *framework) await(what string, match func(*scheduler.Event) bool) *scheduler.Event {
	f.t.Helper()
	event, err := f.take(patience, match)
	if err != nil {
		f.t.Fatalf("waiting for %s: %v; unread: %v", what, err, f.backlog)
	}
	return event
}

func (f *framework) next(kind scheduler.Event_Type) *scheduler.Event {
	f.t.Helper()
	return f.await(kind.String(), ofType(kind))
}

// never checks that no such event has come, or comes soon.
func (f *framework) never(match func(*scheduler.Event) bool) {
	f.t.Helper()
	if event, _ := f.take(lull, match); event != nil {
		f.t.Errorf("unexpected %v", event)
	}
}

// ends waits for the end of the stream: with HTTP's final chunk if clean, else without.
func (f *framework) ends(clean bool) {
	f.t.Helper()
	_, err := f.take(patience, func(*scheduler.Event) bool { return false })
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) != clean {
		f.t.Errorf("the stream ended with %v, want clean=%v", err, clean)
	}
}

func ofType(kind scheduler.Event_Type) func(*scheduler.Event) bool {
	return func(e *scheduler.Event) bool { return e.Type == kind }
}

// about matches a task's updates, but not the copies of an acknowledged one that a resend had under way.
func (f *framework) about(task string) func(*scheduler.Event) bool {
	return func(e *scheduler.Event) bool {
		return e.Update != nil && e.Update.Status.TaskID.Value == task && !f.acked[string(e.Update.Status.UUID)]
	}
}

// peek returns the task's next update, unacknowledged.
func (f *framework) peek(task string) mesos.TaskStatus {
	f.t.Helper()
	status := f.await("an update for "+task, f.about(task)).Update.Status
	if fromMaster := status.GetSource() == mesos.SOURCE_MASTER; fromMaster != (len(status.UUID) == 0) {
		f.t.Errorf("%s has uuid %x", describe(status), status.UUID)
	}
	return status
}

func acknowledgement(status mesos.TaskStatus) *scheduler.Call {
	return calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID)
}

func (f *framework) acknowledge(status mesos.TaskStatus) {
	f.t.Helper()
	if len(status.UUID) > 0 {
		f.send(acknowledgement(status))
		f.acked[string(status.UUID)] = true
	}
}

// expect checks and acknowledges the task's next updates, and returns the last.
func (f *framework) expect(task string, updates ...string) (status mesos.TaskStatus) {
	f.t.Helper()
	for _, want := range updates {
		status = f.peek(task)
		if got := describe(status); got != want {
			f.t.Fatalf("task %s: got %q (%s), want %q", task, got, status.GetMessage(), want)
		}
		f.acknowledge(status)
	}
	return status
}

// describe gives "STATE[/REASON][ from SOURCE][ healthy=…]"; the usual source is the executor.
func describe(status mesos.TaskStatus) string {
	text := strings.TrimPrefix(status.GetState().String(), "TASK_")
	if status.Reason != nil {
		text += "/" + strings.TrimPrefix(status.Reason.String(), "REASON_")
	}
	if source := status.GetSource(); source != mesos.SOURCE_EXECUTOR {
		text += " from " + strings.TrimPrefix(source.String(), "SOURCE_")
	}
	if status.Healthy != nil {
		text += fmt.Sprintf(" healthy=%v", *status.Healthy)
	}
	return text
}
