package mesosclient

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func offersRecord(t testing.TB, n int) []byte {
	event := scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{}}
	for i := range n {
		event.Offers.Offers = append(event.Offers.Offers, mesos.Offer{ID: mesos.OfferID{Value: fmt.Sprint(i)}})
	}
	record, err := event.Marshal()
	must(t, err)
	return record
}

func TestSplitOffers(t *testing.T) {
	for n, want := range map[int][]int{0: {5}, 1: {1, 4}, 4: {4, 1}, 5: {5}, 9: {5}} {
		var got []int
		for _, part := range splitParts(offersRecord(t, 5), n) {
			event, err := DecodeEvent(part)
			if must(t, err); event.Type != scheduler.Event_OFFERS {
				t.Errorf("a part has the type %s", event.Type)
			}
			got = append(got, len(event.Offers.Offers))
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %d: parts of %v offers, want %v", n, got, want)
		}
	}
}

func splitParts(record []byte, n int) [][]byte {
	first, rest := splitOffers(record, n)
	if rest == nil {
		return [][]byte{first}
	}
	return [][]byte{first, rest}
}

func FuzzSplitLosesNoOffer(f *testing.F) {
	f.Add(offersRecord(f, 3), uint8(2))
	f.Fuzz(func(t *testing.T, record []byte, n uint8) {
		parts := splitParts(record, int(n))
		whole, err := DecodeEvent(record)
		if err != nil {
			return
		}
		var got []mesos.Offer
		for _, part := range parts {
			event, err := DecodeEvent(part)
			must(t, err)
			got = append(got, event.GetOffers().GetOffers()...)
		}
		// Compared as text, because NaN does not equal itself.
		if want := whole.GetOffers().GetOffers(); !reflect.DeepEqual(got, want) && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
