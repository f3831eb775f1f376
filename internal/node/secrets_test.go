package node_test

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// updateLog is a recorder that keeps what Mesos's updates held when the core got them.
type updateLog struct{ updates bytes.Buffer }

func (*updateLog) Begin(scheduler.Config, *scheduler.Core) {}
func (*updateLog) Frame(scheduler.Frame)                   {}
func (*updateLog) Close()                                  {}
func (*updateLog) Failed() bool                            { return false }

func (l *updateLog) Input(input scheduler.Input) {
	if m, ok := input.Message.(scheduler.Mesos); ok && m.Event.Update != nil {
		data, _ := m.Event.Update.Marshal()
		l.updates.Write(data)
	}
}

func TestValuesThatMesosSendsBackReachNoRecord(t *testing.T) {
	keys := filepath.Join(t.TempDir(), "keys")
	if err := secrets.Create(keys); err != nil {
		t.Fatal(err)
	}
	keyring, err := secrets.Load(keys)
	if err != nil {
		t.Fatal(err)
	}
	log, cluster := new(updateLog), threeAgents(t)
	m := start(t, newTree(t), cluster, func(c *node.Config) { c.API.Keyring, c.Recorder = keyring, log })
	m.Must(t, http.MethodPut, "/ekiden/v1/secrets/db", `{"value":"hunter2"}`)
	m.Deploy(t, "/web", `{"container":{"docker":{"image":"web"}},"secrets":{"s":{"source":"/db"}},"env":{"DB":{"secret":"s"}}}`)
	status := mesos.TaskStatus{
		TaskID: mesos.TaskID{Value: m.AwaitRunning(t, "/web", 1)[0].ID}, State: mesos.TASK_FAILED.Enum(),
		Message: new("Failed to run 'docker run -e DB=hunter2'"), Data: []byte(`[{"Config":{"Env":["DB=hunter2"]}}]`),
	}
	cluster.Do(func(master *model.Master) {
		master.Inject(&mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}})
	})
	noderig.Eventually(t, "the failure is on record without the value", func() bool {
		return strings.Contains(string(m.Must(t, http.MethodGet, "/v2/apps/web", "").Body), "DB=[secret /db]")
	})
	m.stop(t)
	if seen := log.updates.String(); !strings.Contains(seen, "docker run") || strings.Contains(seen, "hunter2") {
		t.Errorf("the core was given %q", seen)
	}
}
