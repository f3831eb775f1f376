package replay

import (
	"fmt"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// DescribeEvent sums an event up in a few words. They include text from the master as it is.
func DescribeEvent(event *scheduler.Event) string {
	kind := event.GetType().String()
	switch event.GetType() {
	case scheduler.Event_SUBSCRIBED:
		return kind + " as framework " + event.Subscribed.GetFrameworkID().GetValue()
	case scheduler.Event_OFFERS:
		return fmt.Sprintf("%s (%d)", kind, len(event.Offers.GetOffers()))
	case scheduler.Event_INVERSE_OFFERS:
		return fmt.Sprintf("%s (%d)", kind, len(event.InverseOffers.GetInverseOffers()))
	case scheduler.Event_RESCIND:
		return kind + " " + event.Rescind.GetOfferID().Value
	case scheduler.Event_RESCIND_INVERSE_OFFER:
		return kind + " " + event.RescindInverseOffer.GetInverseOfferID().Value
	case scheduler.Event_UPDATE:
		return kind + " " + describeStatus(event.Update.GetStatus())
	case scheduler.Event_UPDATE_OPERATION_STATUS:
		status := event.UpdateOperationStatus.GetStatus()
		return fmt.Sprintf("%s %s %s", kind, status.OperationID.GetValue(), status.State)
	case scheduler.Event_MESSAGE:
		return kind + " from executor " + event.Message.GetExecutorID().Value
	case scheduler.Event_FAILURE:
		if executor := event.Failure.GetExecutorID(); executor != nil {
			return kind + " of executor " + executor.Value
		}
		return kind + " of agent " + event.Failure.GetAgentID().GetValue()
	case scheduler.Event_ERROR:
		return kind + " " + event.Error.GetMessage()
	case scheduler.Event_HEARTBEAT:
		return kind
	default:
		return "an event of the unknown type " + kind
	}
}

func describeStatus(status mesos.TaskStatus) string {
	words := []string{status.TaskID.Value, status.GetState().String()}
	if status.Reason != nil {
		words = append(words, status.Reason.String())
	}
	if status.Healthy != nil {
		words = append(words, fmt.Sprint("healthy=", *status.Healthy))
	}
	if message := status.GetMessage(); message != "" {
		words = append(words, "("+message+")")
	}
	return strings.Join(words, " ")
}
