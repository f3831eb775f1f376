package operator_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func event(n int) *offers.Event {
	raw := make([]mesos.Offer, n)
	for i := range raw {
		raw[i] = mesos.Offer{
			Hostname:   fmt.Sprint("h", i),
			Attributes: []mesos.Attribute{{Name: "rack", Type: mesos.TEXT, Text: &mesos.Value_Text{Value: "a"}}},
			Resources:  []mesos.Resource{{Name: "cpus", Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: 1}}},
		}
	}
	return offers.Convert(&scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: raw}})
}

func runner(o operator.Operator) (*operator.Runner, *bytes.Buffer) {
	o.Name = "mine"
	log := new(bytes.Buffer)
	return operator.NewRunner(o, slog.New(slog.NewTextHandler(log, nil))), log
}

func marks(o *offers.Offer) string {
	return fmt.Sprintf("%s %q %d %v %d", o.Decline, o.OwnReason, o.Score, o.Agent.Attributes, o.Total(offers.CPUs))
}

func TestWhatAnOperatorMayDo(t *testing.T) {
	const untouched, failed = `None "" 0 [{rack a}] 1000`, `UnfulfilledConstraint "OperatorFailed" 0 [{rack a}] 1000`
	for name, c := range map[string]struct {
		mark      func(*offers.Offer)
		want, log string
	}{
		"nothing":           {func(*offers.Offer) {}, untouched, ""},
		"its own reason":    {func(o *offers.Offer) { o.DeclineAs("Hot", offers.AgentMaintenance) }, `AgentMaintenance "Hot" 0 [{rack a}] 1000`, ""},
		"no nearest reason": {func(o *offers.Offer) { o.DeclineAs("Hot", offers.None) }, `UnfulfilledConstraint "Hot" 0 [{rack a}] 1000`, ""},
		"a score":           {func(o *offers.Offer) { o.Score = -3 }, `None "" -3 [{rack a}] 1000`, ""},
		"attributes":        {func(o *offers.Offer) { o.SetAttribute("rack", "b"); o.SetAttribute("disk", "") }, `None "" 0 [{disk } {rack b}] 1000`, ""},
		"an appended attribute": {func(o *offers.Offer) {
			o.Agent.Attributes = append(o.Agent.Attributes, offers.Attribute{Name: "disk", Text: "ssd"})
		},
			`None "" 0 [{disk ssd} {rack a}] 1000`, ""},
		"a panic halfway":         {func(o *offers.Offer) { o.Score = 1; panic("broken") }, failed, "panic: broken"},
		"an undeclared attribute": {func(o *offers.Offer) { o.SetAttribute("zone", "x") }, failed, "one of its Attributes"},
		"a removed attribute":     {func(o *offers.Offer) { o.Agent.Attributes = nil }, failed, "one of its Attributes"},
		"a long attribute":        {func(o *offers.Offer) { o.SetAttribute("disk", strings.Repeat("x", 1025)) }, failed, "at most 1024 bytes"},
		"no agent":                {func(o *offers.Offer) { o.Agent = nil }, failed, "changed more than"},
		"more resources":          {func(o *offers.Offer) { o.Pieces[0].Amount++ }, failed, "changed more than"},
		"a made-up Reason":        {func(o *offers.Offer) { o.Decline = 99 }, failed, "not one of Marathon's"},
		"a reason alone":          {func(o *offers.Offer) { o.OwnReason = "Hot" }, failed, "use DeclineAs"},
		"an unprintable reason":   {func(o *offers.Offer) { o.DeclineAs("a\x1b[2J", offers.None) }, failed, "printable text"},
	} {
		r, log := runner(operator.Operator{Attributes: []string{"rack", "disk"}, Mark: func(o *offers.Offer) {
			if o.Agent.Hostname == "h1" {
				c.mark(o)
			}
		}})
		live, replayed := event(3), event(3)
		if err := r.Mark(t.Context(), live); err != nil {
			t.Fatal(err)
		}
		for _, edit := range live.Edits {
			if err := replayed.Apply(edit); err != nil {
				t.Fatal(err)
			}
		}
		for i, want := range []string{untouched, c.want, untouched} {
			if marks(live.Offers[i]) != want || marks(replayed.Offers[i]) != want {
				t.Errorf("%s: offer %d is %s, and %s from its edits; want %s", name, i, marks(live.Offers[i]), marks(replayed.Offers[i]), want)
			}
		}
		if (len(live.Edits) == 0) != (c.want == untouched) {
			t.Errorf("%s: the edits are %v", name, live.Edits)
		}
		if text := log.String(); !strings.Contains(text, c.log) || strings.Contains(text, "operator=mine") != (c.log != "") {
			t.Errorf("%s: the log has %q", name, text)
		}
	}
}

func TestAnOfferKeepsItsFirstReason(t *testing.T) {
	r, _ := runner(operator.Operator{Mark: func(o *offers.Offer) { o.Decline, o.Score = offers.None, 2 }})
	e := event(1)
	e.Offers[0].Decline = offers.AgentMaintenance
	if err := r.Mark(t.Context(), e); err != nil || marks(e.Offers[0]) != `AgentMaintenance "" 2 [{rack a}] 1000` {
		t.Errorf("%s, %v", marks(e.Offers[0]), err)
	}
}

func TestReasonsAndLogLinesAreBounded(t *testing.T) {
	r, log := runner(operator.Operator{Mark: func(o *offers.Offer) { o.DeclineAs(o.Agent.Hostname, offers.None) }})
	reasons := map[string]int{}
	for range 2 {
		e := event(100)
		if err := r.Mark(t.Context(), e); err != nil {
			t.Fatal(err)
		}
		for _, o := range e.Offers {
			reasons[o.OwnReason]++
		}
	}
	if len(reasons) != 33 || reasons["mine"] != 2*68 || reasons["h31"] != 2 || strings.Count(log.String(), "\n") != 1 {
		t.Errorf("%v\n%s", reasons, log)
	}
}

func TestAnOperatorThatNeverReturnsIsNamedAndGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		r, log := runner(operator.Operator{Mark: func(*offers.Offer) { <-release }})
		err := r.Mark(ctx, event(1))
		synctest.Wait()
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(log.String(), `holding up the master's events" operator=mine`) {
			t.Errorf("%v\n%s", err, log)
		}
		r, _ = runner(operator.Operator{Mark: func(*offers.Offer) { runtime.Goexit() }})
		if err := r.Mark(t.Context(), event(1)); err == nil || !strings.Contains(err.Error(), `"mine"`) {
			t.Errorf("after Goexit: %v", err)
		}
	})
}

func TestRefreshGoesOnAfterFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		r, log := runner(operator.Operator{Refresh: func(context.Context) (bool, error) {
			switch calls++; calls {
			case 1, 3:
				return false, errors.New("no file")
			case 2:
				panic("broken")
			}
			return calls == 5, nil
		}})
		if err := r.Load(t.Context()); err == nil || err.Error() != `operator "mine": no file` {
			t.Errorf("Load: %v", err)
		}
		go r.Follow(t.Context())
		<-r.Changes()
		if calls != 5 || r.Failures() != 2 || !strings.Contains(log.String(), `operator=mine err="panic: broken`) {
			t.Errorf("%d calls, %d failures\n%s", calls, r.Failures(), log)
		}
	})
}

func TestCheck(t *testing.T) {
	mark := func(*offers.Offer) {}
	good := operator.Operator{Name: "a", Mark: mark, Attributes: []string{"rack"}}
	if err := operator.Check([]operator.Operator{good}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		second operator.Operator
		want   string
	}{
		{good, "has that name"},
		{operator.Operator{Name: "scarce", Mark: mark}, "has that name"},
		{operator.Operator{Name: "convert", Mark: mark}, "has that name"},
		{operator.Operator{Mark: mark}, "printable text"},
		{operator.Operator{Name: "b"}, "no Mark"},
		{operator.Operator{Name: "b", Mark: mark, Attributes: []string{"\xff"}}, "printable text"},
		{operator.Operator{Name: "b", Mark: mark, Attributes: []string{"hostname"}}, "does not look at attributes"},
		{operator.Operator{Name: "b", Mark: mark, Attributes: []string{"@zone"}}, "does not look at attributes"},
	} {
		if err := operator.Check([]operator.Operator{good, c.second}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.second, err, c.want)
		}
	}
}
