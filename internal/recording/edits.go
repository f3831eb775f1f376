package recording

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A replay runs the built-in operators again. What a program's own operators did is stored
// as JSON in the event's annotation, so that the stock binary can repeat it.

func writeEdits(w *replay.Writer, edits []offers.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	data, err := json.Marshal(edits)
	if err == nil {
		w.Annotate(data)
	}
	return err
}

func applyEdits(event *offers.Event, annotation []byte) error {
	if annotation == nil {
		return nil
	}
	var edits []offers.Edit
	err := json.Unmarshal(annotation, &edits)
	for i := 0; err == nil && i < len(edits); i++ {
		err = event.Apply(edits[i])
	}
	if err != nil {
		return fmt.Errorf("the operators' edits: %w", err)
	}
	return nil
}

// describeEdits returns, by the position of each offer, how the operators left it.
func describeEdits(edits []offers.Edit) map[int]string {
	texts := map[int]string{}
	for _, edit := range edits {
		var marks []string
		if edit.Decline != offers.None {
			marks = append(marks, "declined as "+edit.Decline.Or(edit.OwnReason))
		}
		if edit.Score != 0 {
			marks = append(marks, fmt.Sprint("score ", edit.Score))
		}
		for _, attribute := range edit.Attributes {
			marks = append(marks, attribute.Name+"="+attribute.Text)
		}
		texts[edit.Offer] += "; after " + edit.Operator + when(marks != nil, ": "+strings.Join(marks, ", "))
	}
	return texts
}
