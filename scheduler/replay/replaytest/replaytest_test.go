package replaytest

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

// declineAll is a framework with nothing to run.
func declineAll(step replay.Step) (answers []mesosclient.Call) {
	for _, offer := range step.Event.GetOffers().GetOffers() {
		answers = append(answers, mesosclient.Call{Message: calls.Decline(offer.ID)})
	}
	return answers
}

// In a test, Golden(t, "testdata/offers.recordio", "testdata/offers.txt", declineAll) compares this text with a file.
func ExampleTranscript() {
	const event = `{"type":"OFFERS","offers":{"offers":[{"id":{"value":"O1"}}]}}`
	text, err := Transcript(strings.NewReader(fmt.Sprintf("%d\n%s", len(event), event)), declineAll)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
	// Output:
	// 1 OFFERS (1)
	//   > type: DECLINE
	//     decline {offer_ids {value: "O1"}}
}

type complaints []string

func (*complaints) Helper() {}
func (c *complaints) Errorf(format string, args ...any) {
	*c = append(*c, fmt.Sprintf(format, args...))
}

func TestGolden(t *testing.T) {
	const capture = "../testdata/01-lifecycle/events.pb.recordio"
	golden, cut := filepath.Join(t.TempDir(), "new", "golden.txt"), filepath.Join(t.TempDir(), "cut")
	if err := os.WriteFile(cut, []byte("9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	silent := func(replay.Step) []mesosclient.Call { return nil }
	typeless := func(replay.Step) []mesosclient.Call { return []mesosclient.Call{{Message: new(scheduler.Call)}} }
	defer func(was bool) { *update = was }(*update)
	for _, row := range []struct {
		name, path string
		framework  Framework
		update     bool
		complaint  string
	}{
		{"no golden file yet", capture, declineAll, false, "-replay.update writes it"},
		{"writing it", capture, declineAll, true, ""},
		{"other calls", capture, silent, false, "DECLINE"},
		{"a call that would abort the master", capture, typeless, true, "step 1: invalid call"},
		{"a truncated capture", cut, declineAll, true, "offset 0"},
		{"the same calls, after failures that wrote nothing", capture, declineAll, false, ""},
	} {
		var got complaints
		*update = row.update
		Golden(&got, row.path, golden, row.framework)
		if (len(got) == 0) != (row.complaint == "") || !strings.Contains(strings.Join(got, ""), row.complaint) {
			t.Errorf("%s: got %q, want %q", row.name, got, row.complaint)
		}
	}
}

func TestRecorded(t *testing.T) {
	var file bytes.Buffer
	w := replay.NewWriter(&file)
	for _, id := range []string{"O1", "O2", "unanswered"} {
		event := &scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: []mesos.Offer{{ID: mesos.OfferID{Value: id}}}}}
		if w.Event(time.Now(), event); id != "unanswered" {
			w.Decision(declineAll(replay.Step{Event: event}), nil)
		}
	}
	whole, cut := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "cut")
	if err := errors.Join(w.Flush(), os.WriteFile(whole, file.Bytes(), 0o600), os.WriteFile(cut, file.Bytes()[:file.Len()-1], 0o600)); err != nil {
		t.Fatal(err)
	}
	alwaysO1 := func(replay.Step) []mesosclient.Call {
		return []mesosclient.Call{{Message: calls.Decline(mesos.OfferID{Value: "O1"})}}
	}
	for _, row := range []struct {
		name, path string
		framework  Framework
		complaint  string
	}{
		{"the same calls", whole, declineAll, ""},
		{"another field", whole, alwaysO1, "step 2, OFFERS (1): the calls differ"},
		{"no calls", whole, func(replay.Step) []mesosclient.Call { return nil }, "step 1"},
		{"one call more", whole, func(s replay.Step) []mesosclient.Call { return append(declineAll(s), declineAll(s)...) }, "step 1"},
		{"a master's stream", "../testdata/01-lifecycle/events.pb.recordio", declineAll, "no decisions"},
		{"a truncated recording", cut, declineAll, "offset"},
	} {
		var got complaints
		Recorded(&got, row.path, row.framework)
		if (len(got) == 0) != (row.complaint == "") || !strings.Contains(strings.Join(got, ""), row.complaint) {
			t.Errorf("%s: got %q, want %q", row.name, got, row.complaint)
		}
	}
}
