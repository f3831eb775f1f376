package recording

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/replay/replaytest"
)

// captures holds what a real master sent.
const captures = "../../scheduler/replay/testdata/"

const oneApp = `{"id":"/web","cmd":"serve","cpus":0.5,"mem":64}`

func apps(body string) func(role string) (scheduler.Deploy, error) {
	return func(role string) (deploy scheduler.Deploy, err error) {
		_, err = AddDefinitions(&deploy, []byte(body), role)
		return deploy, err
	}
}

// asFramework is the operators and the core, as the public helper takes them.
func asFramework(body string) replaytest.Framework {
	director := newDirector("web", "unknown", must(apps(body)("web")))
	var core *scheduler.Core
	return func(step replay.Step) (calls []mesosclient.Call) {
		for _, c := range director.cues(step) {
			if c.start != nil {
				core = must(c.start.core(c.records))
			} else {
				calls = append(calls, core.Step(c.input).Calls...)
			}
		}
		return calls
	}
}

func TestCallsForWhatARealMasterSent(t *testing.T) {
	paths := must(filepath.Glob(captures + "*/*.recordio"))
	if len(paths) < 40 {
		t.Fatalf("only %d captures", len(paths))
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path)) + "." + strings.TrimSuffix(filepath.Base(path), ".recordio")
		body := oneApp
		if strings.HasPrefix(name, "02-") {
			body = string(must(os.ReadFile("testdata/apps.json")))
		}
		replaytest.Golden(t, path, "testdata/golden/"+name+".txt", asFramework(body))
	}
}

func timeline(t *testing.T, file []byte, options Options, setup func(*Timeline)) string {
	t.Helper()
	var out strings.Builder
	printer := NewTimeline(&out)
	if options.Watch = printer.Step; setup != nil {
		setup(printer)
	}
	if _, err := Play(t.Context(), bytes.NewReader(file), options); err != nil {
		t.Fatal(err)
	}
	_ = printer.Flush()
	return out.String()
}

func TestEveryCaptureReplaysAndEveryOfferIsAnswered(t *testing.T) {
	for _, path := range must(filepath.Glob(captures + "*/*.recordio")) {
		for _, options := range []Options{{}, {Apps: apps(oneApp)}} {
			text := timeline(t, must(os.ReadFile(path)), options, nil)
			offered, answered := strings.Count(text, "< offer "), strings.Count(text, "> ACCEPT ")+strings.Count(text, "> DECLINE ")
			launched := strings.Contains(text, "> LAUNCH web.")
			if offered != answered || launched != (offered > 0 && options.Apps != nil) {
				t.Errorf("%s: %d offers, %d answers, launched: %t\n%s", path, offered, answered, launched, text)
			}
		}
	}
}

func TestACaptureThatBeginsAfterSubscribedStillGetsAnswers(t *testing.T) {
	file := must(os.ReadFile(captures + "01-lifecycle-json/events.json.recordio"))
	records := recordio.NewReader(bytes.NewReader(file), 0)
	must(records.Next())
	contains(t, timeline(t, file[records.Offset():], Options{Apps: apps(oneApp)}, nil), "> LAUNCH web.")
}

func TestEventsWithNothingOptionalAreSurvived(t *testing.T) {
	var file []byte
	for _, event := range []string{
		`"OFFERS","offers":{"offers":[{},{"resources":[{"name":"cpus","type":"SCALAR"},{"name":"ports","type":"RANGES"},{"type":"SET","disk":{}}],"unavailability":{}}]}`,
		`"INVERSE_OFFERS","inverse_offers":{"inverse_offers":[{}]}`, `"UPDATE","update":{"status":{"state":"TASK_NAPPING","uuid":"AA=="}}`,
		`"FAILURE","failure":{}`, `"MESSAGE","message":{"data":""}`, `"RESCIND","rescind":{}`,
		`"OFFERS"`, `"INVERSE_OFFERS"`, `"RESCIND"`, `"RESCIND_INVERSE_OFFER"`, `"UPDATE"`, `"UPDATE_OPERATION_STATUS"`,
		`"MESSAGE"`, `"FAILURE"`, `"GOSSIP"`, `"SUBSCRIBED"`, `"ERROR"`,
	} {
		file = recordio.Append(file, []byte(`{"type":`+event+"}"))
	}
	text := timeline(t, file, Options{Apps: apps(oneApp)}, nil)
	contains(t, text, "> DECLINE", "unknown type 9999", "x refused: the master answered", "disconnected")
	lacks(t, text, "PANIC", "%!")
}

func TestDefinitionsAndRolesForACapture(t *testing.T) {
	file := must(os.ReadFile(captures + "01-lifecycle/events.pb.recordio"))
	contains(t, timeline(t, file, Options{Role: "other", Apps: apps(oneApp)}, nil), ": UnfulfilledRole", "? /web has 1 to launch")
	contains(t, timeline(t, file, Options{Apps: apps(`{"id":"/shop","apps":[{"id":"web","cmd":"serve"}]}`)}, nil), "> LAUNCH shop_web.")

	if _, err := Play(t.Context(), bytes.NewReader(file), Options{Apps: apps("[" + oneApp + "," + oneApp + "]")}); err == nil || !strings.Contains(err.Error(), "defined twice") {
		t.Errorf("got %v", err)
	}
	_, recording := storyRecording(t)
	if _, err := Play(t.Context(), bytes.NewReader(recording), Options{Apps: apps(oneApp)}); !errors.Is(err, ErrNotCapture) {
		t.Errorf("got %v", err)
	}
}
