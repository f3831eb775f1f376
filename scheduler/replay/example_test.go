package replay_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

// A framework records its state, an event and its answer, and reads them back.
func Example() {
	var file bytes.Buffer
	w := replay.NewWriter(&file)
	w.Start(time.Now(), func(w io.Writer) error {
		_, err := io.WriteString(w, "no jobs")
		return err
	})
	offer := mesos.Offer{ID: mesos.OfferID{Value: "O1"}}
	w.Event(time.Now(), &scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: []mesos.Offer{offer}}})
	w.Decision([]mesosclient.Call{{Message: calls.Decline(offer.ID)}}, nil)
	if err := w.Flush(); err != nil {
		log.Fatal(err)
	}

	reader, err := replay.NewReader(&file)
	for err == nil {
		var step replay.Step
		switch step, err = reader.Next(); {
		case step.Start != nil:
			fmt.Printf("start with %s\n", step.Start)
		case step.Event != nil:
			fmt.Println(replay.DescribeEvent(step.Event), replay.FormatCall(step.Calls[0]))
		}
	}
	fmt.Println(err)
	// Output:
	// start with no jobs
	// OFFERS (1) [type: DECLINE decline {offer_ids {value: "O1"}}]
	// EOF
}
