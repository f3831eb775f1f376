package bench

import (
	"context"
	"strconv"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli/httpsched"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
)

// storeless is the least that a scheduler can do: it stores nothing, matches
// nothing, and sends 20 tasks to an offer.
type storeless struct {
	next func() (*scheduler.Event, error)
	send func(mesosclient.Call) error
}

// launcher makes the ACCEPT for some of the tasks, which are numbered from 0.
type launcher func(offer *mesos.Offer, first, count int) mesosclient.Call

const tasksPerOffer = 20

func subscribeCall() *scheduler.Call {
	return calls.Subscribe(&mesos.FrameworkInfo{Name: "reference", User: "nobody"})
}

// onHTTPSched waits for the reply to each call, as mesos-go's client does. It cannot send a call's Extra.
func onHTTPSched(ctx context.Context, b *testing.B, url string) storeless {
	caller := httpsched.NewCaller(httpcli.New(httpcli.Endpoint(url + "/api/v1/scheduler")))
	stream, err := caller.Call(ctx, subscribeCall())
	must(b, err)
	b.Cleanup(func() { _ = stream.Close() })
	var subscribed scheduler.Event
	must(b, stream.Decode(&subscribed))
	return storeless{
		next: func() (*scheduler.Event, error) {
			event := new(scheduler.Event)
			return event, stream.Decode(event)
		},
		send: func(call mesosclient.Call) error {
			call.Message.FrameworkID = subscribed.Subscribed.FrameworkID
			return calls.CallNoData(ctx, caller, call.Message)
		},
	}
}

// pipelined keeps the master as busy as it can be.
func pipelined(ctx context.Context, b *testing.B, url string) storeless {
	client, err := mesosclient.New(mesosclient.Config{Master: url})
	must(b, err)
	b.Cleanup(client.Close)
	sub, err := client.Subscribe(ctx, mesosclient.Call{Message: subscribeCall()})
	must(b, err)
	b.Cleanup(sub.Close)
	return storeless{
		next: func() (*scheduler.Event, error) { return sub.Next(ctx) },
		send: func(call mesosclient.Call) error { return sub.Send(ctx, call) },
	}
}

// run launches n tasks and acknowledges their updates, until the stream ends.
func (s storeless) run(launch launcher, n int) error {
	for launched := 0; ; {
		event, err := s.next()
		if err != nil {
			return err
		}
		var answers []*scheduler.Call
		if status := event.GetUpdate().GetStatus(); len(status.UUID) > 0 {
			answers = append(answers, calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID))
		}
		var unused []mesos.OfferID
		for _, offer := range event.GetOffers().GetOffers() {
			count := min(tasksPerOffer, n-launched)
			if count == 0 {
				unused = append(unused, offer.ID)
				continue
			}
			if err := s.send(launch(&offer, launched, count)); err != nil {
				return err
			}
			launched += count
		}
		if len(unused) > 0 {
			answers = append(answers, calls.Decline(unused...).With(calls.RefuseSeconds(time.Hour)))
		}
		for _, call := range answers {
			if err := s.send(mesosclient.Call{Message: call}); err != nil {
				return err
			}
		}
	}
}

func accept(offer *mesos.Offer, operations ...mesos.Offer_Operation) *scheduler.Call {
	return calls.Accept(calls.OfferOperations(operations).WithOffers(offer.ID)).With(calls.RefuseSeconds(time.Hour))
}

// referenceTask takes the offer's port at this place.
func referenceTask(offer *mesos.Offer, number, place int, cpus, mem mesos.Resource) mesos.TaskInfo {
	port := resources.Build().Name(resources.NamePorts).Ranges(resources.BuildRanges().Span(31000+uint64(place), 31000+uint64(place)).Ranges).Resource
	return mesos.TaskInfo{Name: "task", TaskID: mesos.TaskID{Value: strconv.Itoa(number)}, AgentID: offer.AgentID, Resources: []mesos.Resource{cpus, mem, port}}
}

// bareLaunch sends tasks of 0.1 cpu, 128 MB and one port.
func bareLaunch(offer *mesos.Offer, first, count int) mesosclient.Call {
	tasks := make([]mesos.TaskInfo, count)
	cpus, mem, command := resources.NewCPUs(0.1).Resource, resources.NewMemory(128).Resource, &mesos.CommandInfo{Value: new("serve")}
	for i := range tasks {
		tasks[i] = referenceTask(offer, first+i, i, cpus, mem)
		tasks[i].Command = command
	}
	return mesosclient.Call{Message: accept(offer, calls.OpLaunch(tasks...))}
}

// referenceRate returns the launches per second of a storeless scheduler on a new standard master.
func referenceRate(b *testing.B, connect func(context.Context, *testing.B, string) storeless, launch launcher, n int) float64 {
	m := startMaster(b, standard)
	ctx, stop := context.WithCancel(b.Context())
	began := time.Now()
	s, ended := connect(ctx, b, m.url), make(chan error, 1)
	go func() { ended <- s.run(launch, n) }()
	done := m.await(b, goal{n, n})
	stop()
	<-ended
	m.burden(b).reportPerLaunch(b)
	report(b, cpuSeconds(b, m.pid)/float64(n)*1e6, "master-cpu-µs/instance")
	return float64(n) / done.At.Sub(began).Seconds()
}
