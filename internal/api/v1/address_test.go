package v1

import (
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestOnlyAContainerNetworkGivesAnOwnAddress(t *testing.T) {
	instance := &state.Instance{Ports: []int{0, 31000}, Tasks: []state.Task{{IPs: []string{"127.0.0.9"}}}}
	for network, own := range map[string]bool{`{"mode":"container","name":"n"}`: true, `{"mode":"container/bridge"}`: false, `{"mode":"host"}`: false} {
		body := `{"id":"/a","cmd":"x","networks":[` + network + `],"container":{"type":"MESOS","portMappings":[{"containerPort":80},{"hostPort":0}]}}`
		run, _, err := marathon.ParseApp([]byte(body), "", nil, marathon.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if address, ports := ownAddress(run, instance); (address == "127.0.0.9") != own || slices.Equal(ports, []int{80, 31000}) != own {
			t.Errorf("%s: %q, %v", network, address, ports)
		}
	}
}

func TestStatus137IsProbablyALackOfMemory(t *testing.T) {
	for message, hint := range map[string]string{
		"Container exited with status 137": ", so it was probably out of memory", "Container exited with status 1": "",
	} {
		if got := failureOf(&state.Failure{State: mesos.TASK_FAILED, Message: message}).Message; got != message+hint {
			t.Errorf("got %q", got)
		}
	}
}
