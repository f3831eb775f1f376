package offers_test

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// recorded passes a real master's events through an operator and returns their offers.
func recorded(t *testing.T, name string, operator offers.Operator) []*offers.Offer {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".pb.recordio")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var all []*offers.Offer
	for reader := recordio.NewReader(file, recordio.DefaultLimit); ; {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		var event scheduler.Event
		if err := errors.Join(err, event.Unmarshal(record)); err != nil {
			t.Fatal(err)
		}
		marked := operator(offers.Convert(&event))
		if marked.Event != &event || len(marked.Offers) != len(event.GetOffers().GetOffers()) {
			t.Fatalf("an offer or event was dropped: %v", &event)
		}
		all = append(all, marked.Offers...)
	}
}

func rack(o *offers.Offer) string {
	text, _ := o.Agent.Attribute("rack")
	return text
}

func TestRecordedOffersInBothReservationFormats(t *testing.T) {
	for _, name := range []string{"refined", "unrefined"} {
		all := recorded(t, name, offers.Chain())
		type key struct {
			Rack, Role string
			Kind       offers.Kind
		}
		got := map[key]int64{}
		for _, o := range all {
			for _, p := range o.Pieces {
				k := key{rack(o), p.Role, p.Kind}
				got[k] = max(got[k], p.Amount)
			}
		}
		for k, want := range map[key]int64{
			{"r1", "*", offers.CPUs}: 4000, {"r1", "web", offers.CPUs}: 2000, {"r1", "web", offers.Mem}: 1024_000,
			{"r1", "*", offers.Ports}: 115, {"r1", "web", offers.Ports}: 2, {"r2", "*", offers.CPUs}: 3500,
			{"r2", "*", offers.Disk}: 4000_000, {"r2", "*", offers.SourceDisk}: 2000_000,
		} {
			if got[k] != want {
				t.Errorf("%s: %+v is %d, want %d", name, k, got[k], want)
			}
		}

		agent := all[slices.IndexFunc(all, func(o *offers.Offer) bool { return rack(o) == "r1" })].Agent
		want := &offers.Agent{
			ID: agent.ID, Hostname: "127.0.0.11", URL: "http://127.0.0.11:15071", Region: "east", Zone: "east-a",
			Attributes: []offers.Attribute{
				{"generation", "3"}, {"kernel", "5.10.0"}, {"rack", "r1"}, {"vlans", "[100-199,300-300]"}, {"weight", "2.5"},
			},
		}
		if !agent.Equal(want) {
			t.Errorf("%s: got %+v, want %+v", name, agent, want)
		}
	}
}

func TestRegionsAndRolesMarkRecordedOffers(t *testing.T) {
	remote, declined := 0, 0
	for _, o := range recorded(t, "refined", offers.Chain(offers.Regions(), offers.Roles(func(role string) bool { return role == "web" }))) {
		if o.Remote != (o.Agent.Region == "west") || (o.Decline == offers.UnfulfilledRole) != (o.Role != "web") {
			t.Errorf("wrongly marked: %+v on %+v", o, o.Agent)
		}
		if o.Remote {
			remote++
		}
		if o.Decline != offers.None {
			declined++
		}
	}
	if remote == 0 || declined == 0 {
		t.Errorf("%d remote and %d declined offers", remote, declined)
	}
}

func TestMaintenance(t *testing.T) {
	all := recorded(t, "maintenance", offers.Chain())
	window := all[slices.IndexFunc(all, func(o *offers.Offer) bool { return !o.Unavailable.End.IsZero() })].Unavailable
	endless := offers.Window{Start: window.Start}
	for _, c := range []struct {
		name   string
		window offers.Window
		now    time.Time
		want   offers.Reason
	}{
		{"no window", offers.Window{}, window.Start, offers.None},
		{"before the lead time", window, window.Start.Add(-time.Minute - 1), offers.None},
		{"within the lead time", window, window.Start.Add(-time.Minute), offers.AgentMaintenance},
		{"last moment", window, window.End.Add(-1), offers.AgentMaintenance},
		{"over", window, window.End, offers.None},
		{"endless", endless, window.End.AddDate(9, 0, 0), offers.AgentMaintenance},
	} {
		offer := &offers.Offer{Unavailable: c.window}
		offers.Maintenance(time.Minute, func() time.Time { return c.now })(&offers.Event{Offers: []*offers.Offer{offer}})
		if offer.Decline != c.want {
			t.Errorf("%s: got %v, want %v", c.name, offer.Decline, c.want)
		}
	}
}

func scalar(name string, value float64) mesos.Resource {
	return mesos.Resource{Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: value}}
}

func TestOddResourcesAreNeverUsable(t *testing.T) {
	revocable, shared, raw := scalar("cpus", 1), scalar("disk", 1), scalar("disk", 1)
	revocable.Revocable, shared.Shared = &mesos.Resource_RevocableInfo{}, &mesos.Resource_SharedInfo{}
	raw.Disk = &mesos.Resource_DiskInfo{Source: &mesos.Resource_DiskInfo_Source{Type: mesos.Resource_DiskInfo_Source_RAW}}
	offer := offers.ConvertOffer(&mesos.Offer{Resources: []mesos.Resource{
		revocable, shared, raw, scalar("ports", 5), {Name: "mem"}, {Name: "cpus", Type: mesos.SET.Enum()},
		scalar("cpus", math.NaN()), scalar("cpus", math.Inf(1)), scalar("mem", -1), scalar("gpus", 1e30),
	}})
	for kind := offers.CPUs; kind < offers.Other; kind++ {
		if total := offer.Total(kind); total != 0 {
			t.Errorf("kind %d has %d", kind, total)
		}
	}
}

func TestPortsAreSortedAndCountedOnce(t *testing.T) {
	ranges := []mesos.Value_Range{{Begin: 65530, End: math.MaxUint64}, {Begin: 5, End: 9}, {Begin: 0, End: 6}, {Begin: 30, End: 20}}
	offer := offers.ConvertOffer(&mesos.Offer{Resources: []mesos.Resource{{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: &mesos.Value_Ranges{Range: ranges}}}})
	if diff := cmp.Diff([]offers.Range{{1, 6}, {7, 9}, {65530, 65535}}, offer.Pieces[0].Ranges); diff != "" || offer.Total(offers.Ports) != 15 {
		t.Errorf("%d ports\n%s", offer.Total(offers.Ports), diff)
	}
}

func TestAttributeText(t *testing.T) {
	number := func(name string, v float64) mesos.Attribute {
		return mesos.Attribute{Name: name, Type: mesos.SCALAR, Scalar: &mesos.Value_Scalar{Value: v}}
	}
	got := offers.ConvertAttributes([]mesos.Attribute{
		{Name: "set", Type: mesos.SET, Set: &mesos.Value_Set{Item: []string{"b", "a"}}},
		number("a", 100), number("b", 0), number("c", 1.23456),
	})
	if diff := cmp.Diff([]offers.Attribute{{"a", "100"}, {"b", "0"}, {"c", "1.235"}, {"set", "{a,b}"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestReasonsSurviveJSON(t *testing.T) {
	for want := range offers.Reason(offers.NumReasons) {
		var got offers.Reason
		text, err := json.Marshal(want)
		if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || got != want {
			t.Errorf("%s came back as %v: %v", text, got, err)
		}
	}
	if err := new(offers.Reason).UnmarshalText([]byte("Tired")); err == nil {
		t.Error("an unknown reason was accepted")
	}
}
