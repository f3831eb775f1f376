package merge

import (
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

func TestRequiredFieldsAreJudgedOnTheWhole(t *testing.T) {
	subscribe, err := calls.Subscribe(&mesos.FrameworkInfo{User: "nobody", Name: "n"}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	suppressed := []byte{3<<3 | 2, 5, 2<<3 | 2, 3, 'w', 'e', 'b'} // subscribe { suppressed_roles: "web" }

	var call scheduler.Call
	if err := Unmarshal(slices.Concat(subscribe, suppressed), &call); err != nil {
		t.Fatal(err)
	}
	if s := call.Subscribe; call.Type != scheduler.Call_SUBSCRIBE || s.FrameworkInfo.Name != "n" || !slices.Equal(s.SuppressedRoles, []string{"web"}) {
		t.Errorf("decoded %v", &call)
	}
	for name, wire := range map[string][]byte{
		"no framework_info in any piece": slices.Concat(suppressed, suppressed),
		"cut short":                      slices.Concat(subscribe, suppressed, suppressed[:3]),
	} {
		if Unmarshal(wire, new(scheduler.Call)) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
