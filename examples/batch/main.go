// Batch is a small Mesos framework on Ekiden's packages. It runs each of its
// arguments as a shell command, up to three times, and then removes itself.
//
//	go run ./examples/batch -master localhost:5050 -record run.recording 'make docs' 'make test'
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/streams"
)

func main() {
	master := flag.String("master", "localhost:5050", "the Mesos master, as host:port or zk://hosts/path")
	user := flag.String("user", "nobody", "the user that runs the commands")
	record := flag.String("record", os.DevNull, "a file to record the run in")
	flag.Parse()
	file, err := os.OpenFile(*record, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = cmp.Or(run(context.Background(), *master, *user, flag.Args(), file), file.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, master, user string, commands []string, record io.Writer) error {
	client, err := mesosclient.New(mesosclient.Config{Master: master})
	if err != nil {
		return err
	}
	defer client.Close()

	jobs, recording, frameworkID := newBatch(commands), replay.NewWriter(record), ""
	subscribe := func(context.Context, error) (mesosclient.Call, error) {
		info := &mesos.FrameworkInfo{Name: "batch", User: user, FailoverTimeout: new(60.0)}
		return mesosclient.Call{Message: calls.Subscribe(info).With(calls.SubscribeTo(frameworkID))}, nil
	}
	err = client.Run(ctx, subscribe, func(ctx context.Context, sub *mesosclient.Subscription) error {
		frameworkID = sub.FrameworkID()
		return streams.From(sub.Next).Run(ctx, func(ctx context.Context, event *scheduler.Event) error {
			recording.Event(time.Now(), event)
			answers := jobs.decide(event)
			recording.Decision(answers, nil)
			if err := recording.Flush(); err != nil {
				return err
			}
			for _, call := range answers {
				if err := sub.Send(ctx, call); err != nil {
					return err
				}
			}
			if jobs.done() {
				return sub.Finish(ctx, mesosclient.Call{Message: &scheduler.Call{Type: scheduler.Call_TEARDOWN}})
			}
			return nil
		})
	})
	if err == nil && len(jobs.failed) > 0 {
		return fmt.Errorf("these commands failed %d times: %q", maxAttempts, jobs.failed)
	}
	return err
}
