package offers_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// mixedOffer is allocated to web, and has something of every sort that a launch must treat with care.
func mixedOffer() *offers.Offer {
	web := []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: new("web")}}
	labelled := []mesos.Resource_ReservationInfo{{Role: new("web"), Labels: &mesos.Labels{Labels: []mesos.Label{{Key: "for"}}}}}
	amount := func(value float64) *mesos.Value_Scalar { return &mesos.Value_Scalar{Value: value} }
	ports := func(ranges ...mesos.Value_Range) *mesos.Value_Ranges { return &mesos.Value_Ranges{Range: ranges} }
	raw := &mesos.Offer{Resources: []mesos.Resource{
		{Name: "cpus", Scalar: amount(1)},
		{Name: "cpus", Scalar: amount(1), Reservations: web},
		{Name: "cpus", Scalar: amount(1), Role: new("old")},
		{Name: "cpus", Scalar: amount(50), Reservations: labelled},
		{Name: "cpus", Scalar: amount(50), Revocable: &mesos.Resource_RevocableInfo{}},
		{Name: "mem", Scalar: amount(256)},
		{Name: "gpus", Scalar: amount(2)},
		{Name: "disk", Scalar: amount(10)},
		{Name: "disk", Scalar: amount(500), Disk: &mesos.Resource_DiskInfo{Persistence: &mesos.Resource_DiskInfo_Persistence{ID: "data"}}},
		{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: ports(mesos.Value_Range{Begin: 100, End: 103}, mesos.Value_Range{Begin: 110, End: 110})},
		{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: ports(mesos.Value_Range{Begin: 200, End: 201}), Reservations: web},
	}}
	for i := range raw.Resources {
		raw.Resources[i].AllocationInfo = &mesos.Resource_AllocationInfo{Role: new("web")}
	}
	return offers.ConvertOffer(raw)
}

func piecesOf(resources []mesos.Resource) []offers.Piece {
	return offers.ConvertOffer(&mesos.Offer{Resources: resources}).Pieces
}

func TestTake(t *testing.T) {
	labelled := func(p *offers.Piece) bool { _, ok := p.Label("for"); return ok }
	for _, row := range []struct {
		name string
		need offers.Need
		want string
	}{
		{"zero amounts are left out", offers.Need{Mem: 64}, "mem(*):64000"},
		{"reserved pieces go first, in either format", offers.Need{CPUs: 2.5}, "cpus(web):1000 cpus(old):1000 cpus(*):500"},
		{"labelled and revocable pieces are left alone", offers.Need{CPUs: 3.001}, "short"},
		{"a labelled piece can be asked for", offers.Need{CPUs: 10, From: labelled}, "cpus(web):10000"},
		{"a volume is not scratch space", offers.Need{Disk: 11}, "short"},
		{"disk and gpus", offers.Need{Disk: 10, GPUs: 1}, "disk(*):10000 gpus(*):1000"},
		{"any port is never a named one", offers.Need{Ports: []int{0, 200, 0, 110, 0}}, "ports(web):[{200 201}] ports(*):[{100 101} {110 110}] [201 200 100 110 101]"},
		{"a port in a gap", offers.Need{Ports: []int{105}}, "short"},
		{"too many ports", offers.Need{Ports: make([]int, 8)}, "short"},
		{"the same port twice", offers.Need{Ports: []int{100, 100}}, "invalid"},
		{"not a port", offers.Need{Ports: []int{65536}}, "invalid"},
		{"NaN", offers.Need{CPUs: math.NaN()}, "invalid"},
		{"infinity", offers.Need{Mem: math.Inf(1)}, "invalid"},
		{"beyond fixed point", offers.Need{CPUs: 1e16}, "invalid"},
		{"below the precision", offers.Need{CPUs: 0.0004}, "invalid"},
		{"negative", offers.Need{GPUs: -1}, "invalid"},
	} {
		offer := mixedOffer()
		taken, err := offers.Take(offer.Pieces, row.need)
		var got []string
		for _, p := range piecesOf(taken.Resources) {
			amount := fmt.Sprint(p.Amount)
			if p.Kind == offers.Ports {
				amount = fmt.Sprint(p.Ranges)
			}
			got = append(got, fmt.Sprintf("%s(%s):%s", p.Resource.Name, p.Role, amount))
			if p.Resource.GetAllocationInfo().GetRole() != "web" {
				t.Errorf("%s: %v has lost its allocation", row.name, p.Resource)
			}
		}
		switch {
		case errors.Is(err, offers.ErrShort):
			got = append(got, "short")
		case err != nil:
			got = append(got, "invalid")
		case taken.Ports != nil:
			got = append(got, fmt.Sprint(taken.Ports))
		}
		if strings.Join(got, " ") != row.want {
			t.Errorf("%s: got %q (%v), want %q", row.name, got, err, row.want)
		}
		if !reflect.DeepEqual(offer, mixedOffer()) {
			t.Errorf("%s: the offer was changed", row.name)
		}
	}
}

func TestTakingFromTheRestGivesOutEverythingOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rest, cpus, ports := mixedOffer().Pieces, int64(0), []int(nil)
		try := func(need offers.Need) bool {
			taken, err := offers.Take(rest, need)
			if err == nil {
				rest, cpus = taken.Rest, cpus+(&offers.Offer{Pieces: piecesOf(taken.Resources)}).Total(offers.CPUs)
				ports = append(ports, taken.Ports...)
			}
			return err == nil
		}
		for range 10 {
			try(offers.Need{CPUs: float64(random.IntN(10)) / 10, Ports: []int{100 + random.IntN(11), 0}[:random.IntN(3)]})
		}
		for i := 0; i < 100 && (try(offers.Need{CPUs: 0.1}) || try(offers.Need{Ports: []int{0}})); i++ {
		}
		if slices.Sort(ports); cpus != 3000 || !slices.Equal(ports, []int{100, 101, 102, 103, 110, 200, 201}) {
			t.Fatalf("gave out %d thousandths of a cpu and the ports %v", cpus, ports)
		}
	}
}
