package recording

import (
	"cmp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// roleSearch is how many events of a capture are searched for the first offer.
const roleSearch = 1000

// A director supplies what a capture lacks: a core with the default settings,
// the definitions, ticks, and the opening and closing of subscriptions.
type director struct {
	config scheduler.Config
	deploy scheduler.Deploy
	// frameworkID is for a capture that begins after its SUBSCRIBED.
	frameworkID string

	intake intake // nil before the first step
	ticked state.Time
}

func newDirector(role, frameworkID string, deploy scheduler.Deploy) *director {
	config := scheduler.DefaultConfig()
	config.Member, config.Term, config.Seed, config.Role = "localhost:8080", 1, 1, role
	config.GPUs = slices.ContainsFunc(deploy.Put, func(run *spec.Run) bool { return run.Need.GPUs > 0 })
	return &director{config: config, deploy: deploy, frameworkID: frameworkID}
}

func (d *director) cues(step replay.Step) (cues []*cue) {
	at, kind := state.TimeOf(step.At), step.Event.Type
	add := func(message scheduler.Message) *cue {
		cues = append(cues, &cue{Step: replay.Step{Offset: step.Offset}, input: scheduler.Input{At: at, Message: message}})
		return cues[len(cues)-1]
	}
	first := d.intake == nil
	if first {
		d.intake, d.ticked = scheduler.Intake(d.config), at
		opening := add(nil)
		opening.start, opening.records = &start{Config: d.config}, state.New()
		if len(d.deploy.Put)+len(d.deploy.PutGroups) > 0 {
			add(d.deploy)
		}
	}
	if at >= d.ticked.Add(scheduler.TickInterval) {
		d.ticked = at
		add(scheduler.Tick{})
	}
	if first || kind == mesosapi.Event_SUBSCRIBED {
		add(scheduler.Subscribing{})
	}
	if first && kind != mesosapi.Event_SUBSCRIBED && kind != mesosapi.Event_ERROR {
		subscribed := &mesosapi.Event_Subscribed{FrameworkID: &mesos.FrameworkID{Value: d.frameworkID}}
		add(d.intake(at, &mesosapi.Event{Type: mesosapi.Event_SUBSCRIBED, Subscribed: subscribed}).Message)
	}
	add(d.intake(at, step.Event).Message).Step = step
	if kind == mesosapi.Event_ERROR {
		add(scheduler.Disconnected{})
	}
	return cues
}

// captured reads the cues of a capture.
type captured struct {
	reader   *replay.Reader
	director *director
	ready    []*cue
}

// newCaptured reads up to the first offer, whose role is the default.
func newCaptured(reader *replay.Reader, options Options) (*captured, error) {
	var steps []replay.Step
	var offer mesos.Offer
	for len(steps) < roleSearch && offer.ID.Value == "" {
		step, err := reader.Next()
		if err != nil {
			break // The reader gives it again in its turn.
		}
		if steps = append(steps, step); len(step.Event.Offers.GetOffers()) > 0 {
			offer = step.Event.Offers.Offers[0]
		}
	}
	role := cmp.Or(options.Role, offer.AllocationInfo.GetRole(), spec.Unreserved)
	var deploy scheduler.Deploy
	if options.Apps != nil {
		var err error
		if deploy, err = options.Apps(role); err != nil {
			return nil, err
		}
	}
	c := &captured{reader: reader, director: newDirector(role, cmp.Or(offer.FrameworkID.Value, "unknown"), deploy)}
	for _, step := range steps {
		c.ready = append(c.ready, c.director.cues(step)...)
	}
	return c, nil
}

func (c *captured) next() (*cue, error) {
	if len(c.ready) == 0 {
		step, err := c.reader.Next()
		if err != nil {
			return nil, err
		}
		c.ready = c.director.cues(step)
	}
	next := c.ready[0]
	c.ready[0], c.ready = nil, c.ready[1:]
	return next, nil
}
