package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// A restriction is one thing that a master refuses, for the model and for real Mesos.
type restriction struct {
	policy model.Policy
	// flag has the value strict, and lenient once the restriction is lifted.
	flag, strict, lenient string
}

func aclAgainstTeam(action string) string {
	return fmt.Sprintf(`{%q: [{"principals": {"type": "NONE"}, "roles": {"values": ["team"]}}]}`, action)
}

// restricted is a master with a restriction, and one agent.
type restricted struct {
	url string
	// lift ends the restriction, which takes a restart of a real master.
	lift func()
	// reserved counts the agent's dynamically reserved resources.
	reserved func() int
}

func (r restriction) onBothMasters(t *testing.T, test func(*testing.T, restricted)) {
	t.Run("model", func(t *testing.T) {
		cluster := mesostest.New(t, mesostest.Config{Agents: 1, Model: model.Config{Policy: r.policy}})
		test(t, restricted{
			url:  cluster.URL(),
			lift: func() { cluster.Do(func(m *model.Master) { m.SetPolicy(model.Policy{}) }) },
			reserved: func() int {
				return mesostest.Get(cluster, func(m *model.Master) int { return len(m.Agents()[0].Reserved) })
			},
		})
	})
	t.Run("real", func(t *testing.T) {
		file := writeFile(t, []byte(r.strict))
		cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1), MasterFlags: []string{r.flag + "=file://" + file}})
		test(t, restricted{
			url: cluster.URL(),
			lift: func() {
				if err := os.WriteFile(file, []byte(r.lenient), 0o600); err != nil {
					t.Fatal(err)
				}
				cluster.Masters[0].Restart(t)
			},
			reserved: func() (n int) {
				for _, resource := range cluster.AgentStates(t)[0].TotalResources {
					n += len(resource.Reservations)
				}
				return n
			},
		})
	})
}

// inRole is an app for a top-level group with the name of its role.
func inRole(role, more string) string {
	return fmt.Sprintf(`{"id": "/%s/x", "role": %[1]q, "cmd": "exec sleep 300", "cpus": 0.1, "mem": 32%s}`, role, more)
}

func awaitExplanation(t *testing.T, m *noderig.Member, appID, text string) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprintf("the explanation of %s has %q", appID, text), func() bool {
		response, err := m.Do(http.MethodGet, "/ekiden/v1/explain"+appID, "")
		return err == nil && strings.Contains(string(response.Body), text)
	})
}

func startInRole(t *testing.T, m *noderig.Member, role string) []noderig.Task {
	t.Helper()
	m.Must(t, http.MethodPost, "/v2/apps", inRole(role, ""))
	return m.AwaitRunning(t, "/"+role+"/x", 1)
}

// instanceRecords counts those that the API does not list as well.
func instanceRecords(t *testing.T, m *noderig.Member) int {
	t.Helper()
	stored, err := backup.Read(bytes.NewReader(m.Must(t, http.MethodGet, "/ekiden/v1/backup", "").Body))
	if err != nil {
		t.Fatal(err)
	}
	return stored.View.NumInstances()
}

func TestARefusedRoleStopsOnlyItsApp(t *testing.T) {
	for name, c := range map[string]struct {
		restriction
		reason string
	}{
		"by an ACL":  {restriction{model.Policy{ForbiddenRoles: []string{"team"}}, "--acls", aclAgainstTeam("register_frameworks"), "{}"}, "Not authorized to register"},
		"by --roles": {restriction{model.Policy{UnlistedRoles: []string{"team"}}, "--roles", "one,two,three", "one,two,three,team"}, "not present in the master's --roles"},
	} {
		t.Run(name, func(t *testing.T) {
			c.onBothMasters(t, func(t *testing.T, master restricted) {
				m := noderig.Start(t, noderig.Options{Master: master.url})
				tasks := startInRole(t, m, "one")
				m.Must(t, http.MethodPost, "/v2/apps", inRole("team", ""))
				awaitExplanation(t, m, "/team/x", c.reason)
				startInRole(t, m, "two")
				if n := m.Metric(`ekiden_mesos_events_total{type="SUBSCRIBED"}`); n != 1 {
					t.Errorf("it has subscribed %v times", n)
				}

				m.Restart(t)
				m.AwaitReconciled(t)
				awaitExplanation(t, m, "/team/x", c.reason)
				startInRole(t, m, "three")

				master.lift()
				m.AwaitRunning(t, "/team/x", 1)
				m.AwaitReconciled(t)
				wantSameTasks(t, m, "/one/x", tasks)
			})
		})
	}
}

// The release stored an app whose role Mesos refuses, and could then not subscribe again.
func TestAReleasedStoreWithARefusedRoleStarts(t *testing.T) {
	released := noderig.Released(t)
	forbidden := restriction{model.Policy{ForbiddenRoles: []string{"team"}}, "--acls", aclAgainstTeam("register_frameworks"), "{}"}
	forbidden.onBothMasters(t, func(t *testing.T, master restricted) {
		m := noderig.Start(t, noderig.Options{Binary: released, Master: master.url})
		tasks := startInRole(t, m, "one")
		m.Must(t, http.MethodPost, "/v2/apps", inRole("team", ""))
		m.Relaunch(t)
		wantExit(t, m, 106, "Not authorized")

		m.Options.Binary = ""
		m.Restart(t)
		m.AwaitReconciled(t)
		awaitExplanation(t, m, "/team/x", "Not authorized to register")
		startInRole(t, m, "two")
		wantSameTasks(t, m, "/one/x", tasks)

		master.lift()
		m.AwaitRunning(t, "/team/x", 1)
		wantSameTasks(t, m, "/one/x", tasks)
	})
}

func TestAnotherCheckpointSettingBlocksNoRole(t *testing.T) {
	restriction{flag: "--acls", strict: "{}"}.onBothMasters(t, func(t *testing.T, master restricted) {
		m := noderig.Start(t, noderig.Options{Master: master.url})
		tasks := startInRole(t, m, "one")
		m.Options.Args = []string{"--disable_checkpoint"}
		m.Restart(t)
		m.AwaitReconciled(t)
		startInRole(t, m, "two")
		startInRole(t, m, "three")
		wantSameTasks(t, m, "/one/x", tasks)
		if !strings.Contains(m.Log(), "FrameworkInfo.checkpoint") {
			t.Errorf("the log does not say that the setting has no effect:\n%s", m.Log())
		}
	})
}

func TestADeniedReservationLeavesNothingBehind(t *testing.T) {
	const resident = `, "backoffSeconds": 2, "backoffFactor": 1,
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}`
	for action, operation := range map[string]mesos.Offer_Operation_Type{
		"reserve_resources": mesos.Offer_Operation_RESERVE, "create_volumes": mesos.Offer_Operation_CREATE,
	} {
		policy := model.Policy{ForbiddenOperations: map[mesos.Offer_Operation_Type][]string{operation: {"team"}}}
		t.Run(action, func(t *testing.T) {
			restriction{policy, "--acls", aclAgainstTeam(action), "{}"}.onBothMasters(t, func(t *testing.T, master restricted) {
				m := noderig.Start(t, noderig.Options{Master: master.url})
				m.Must(t, http.MethodPost, "/v2/apps", inRole("team", resident))
				awaitExplanation(t, m, "/team/x", "dropped the RESERVE or CREATE")
				noderig.Eventually(t, "it has tried four times", func() bool { return m.Metric("ekiden_launches_total") >= 4 })
				m.Must(t, http.MethodPut, "/v2/apps/team/x?force=true", `{"instances": 0}`)
				noderig.Eventually(t, "no record and no reservation is left", func() bool { return instanceRecords(t, m) == 0 && master.reserved() == 0 })

				m.Must(t, http.MethodPut, "/v2/apps/team/x?force=true", `{"instances": 1}`)
				master.lift()
				m.AwaitRunning(t, "/team/x", 1)
			})
		})
	}
}

func TestARefusedDefaultRoleIsAMistakeInTheSettings(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1, Model: model.Config{ForbiddenRoles: []string{"typo"}}})
	wantExit(t, noderig.Launch(t, noderig.Options{Master: cluster.URL(), Args: []string{"--mesos_role", "typo"}}), 106, "Not authorized")
}

// A role that the framework has can be denied later, by an authorizer that needs no restart.
func TestARoleThatIsWithdrawnBlocksNoOther(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	tasks := startInRole(t, m, "one")
	cluster.Do(func(master *model.Master) { master.SetPolicy(model.Policy{ForbiddenRoles: []string{"one"}}) })
	startInRole(t, m, "two")
	wantSameTasks(t, m, "/one/x", tasks)
}

func TestALaunchThatAProxyRejectsIsExplained(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	cluster.Intercept(func(call *mesosapi.Call) (fault mesostest.Fault) {
		if call.Size() > 50_000 {
			fault.Status = http.StatusRequestEntityTooLarge
		}
		return fault
	})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	m.Must(t, http.MethodPost, "/v2/apps", inRole("big", fmt.Sprintf(`, "backoffSeconds": 300, "env": {"A": %q}`, strings.Repeat("x", 50_000))))
	awaitExplanation(t, m, "/big/x", "413 Request Entity Too Large")
	startInRole(t, m, "small")
}

// This needs no agent, so it also runs on a machine where none can start.
func TestARealMasterGetsEveryRoleThatItAllows(t *testing.T) {
	for flag, c := range map[string]struct{ strict, lenient, reason string }{
		"--acls":  {aclAgainstTeam("register_frameworks"), "{}", "Not authorized to register"},
		"--roles": {"one,two", "one,two,team", "not present in the master's --roles"},
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			file := writeFile(t, []byte(c.strict))
			cluster := mesosrig.Start(t, mesosrig.Options{MasterFlags: []string{flag + "=file://" + file}})
			awaitRole := func(role string) {
				noderig.Eventually(t, "the framework has the role "+role, func() bool {
					frameworks := cluster.Frameworks(t)
					return len(frameworks) == 1 && slices.Contains(frameworks[0].FrameworkInfo.Roles, role)
				})
			}
			m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
			m.AwaitReconciled(t)
			m.Must(t, http.MethodPost, "/v2/apps", inRole("team", ""))
			awaitExplanation(t, m, "/team/x", c.reason)
			m.Must(t, http.MethodPost, "/v2/apps", inRole("one", ""))
			awaitRole("one")

			m.Options.Args = []string{"--disable_checkpoint"}
			m.Restart(t)
			awaitExplanation(t, m, "/team/x", c.reason)
			m.Must(t, http.MethodPost, "/v2/apps", inRole("two", ""))
			awaitRole("two")
			awaitRole("one")

			if err := os.WriteFile(file, []byte(c.lenient), 0o600); err != nil {
				t.Fatal(err)
			}
			cluster.Masters[0].Restart(t)
			awaitRole("team")
		})
	}
}
