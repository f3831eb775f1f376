package ui_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

func needPython(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not on PATH")
	}
}

func TestAFirstAppIsHealthyAndReachable(t *testing.T) {
	t.Parallel()
	needPython(t)
	const cmd = "python3 -m http.server --bind $HOST $PORT0"
	b := browse(t, noderig.Options{})
	b.open("/new?group=/team")
	b.fill("/id", "web")
	b.fill("/cmd", cmd)
	b.fill("/instances", "2")
	b.press("main", "Add health check")
	b.fill("/healthChecks(0)/intervalSeconds", "1")
	b.press("main", "Add constraint")
	b.picture("editor-new")
	b.press("main", "Review")
	b.see("dialog", "/team/web")
	b.see("dialog ins", cmd)
	b.picture("review-new")
	b.confirm("Deploy")
	b.see(".summary", "2 healthy")

	b.resize(narrow)
	for _, task := range b.member.AwaitRunning(t, "/team/web", 2) {
		address := fmt.Sprintf("%s:%d", task.Host, task.Ports[0])
		b.see(fmt.Sprintf(`.instances a[href="http://%s/"]`, address), address)
	}
	b.see(".usage", "of 0.2 CPUs and")
	b.count(".usage tbody tr", 2)

	b.press(".instances", "Kill")
	b.confirm("Kill")
	b.see(".endings tbody", "killed")
	b.picture("app")
	b.press(".endings", "Logs")
	b.see(".pager", "The task has ended.")

	b.open("/apps/%2Fteam%2Fweb/configuration")
	b.see(".facts", cmd)

	// A launch whose time has come is not in the past.
	const draw = `async () => (await import('./widgets.js')).due(new Date().toISOString()).children.join()`
	b.until("the wording", `() => { (`+draw+`)().then((text) => { window.worded = text; }); return window.worded === 'due now'; }`)
}

func TestWhatIsWrongComesFirstAndCanBeFiltered(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	b.member.Deploy(t, "/fine", sleepers)
	b.open("/")
	b.see(".calm", "Nothing needs attention.")
	for _, app := range []string{
		`{"id": "/huge", "cmd": "x", "cpus": 64}`,
		`{"id": "/crash", "cmd": "exit 3", "cpus": 0.1, "backoffSeconds": 1, "backoffFactor": 1}`,
		`{"id": "/sick", "cmd": "sleep 1000", "cpus": 0.1, "healthChecks": [
			{"protocol": "COMMAND", "command": {"value": "false"}, "gracePeriodSeconds": 0, "delaySeconds": 0, "intervalSeconds": 2, "timeoutSeconds": 1, "maxConsecutiveFailures": 0}]}`,
	} {
		b.member.Must(t, "POST", "/v2/apps", app)
	}
	b.see(".problems li", "exited with status 3")
	b.see(".problems li", "since")
	b.picture("apps-with-problems")
	b.open("/problems")
	b.see("tbody", "/crash")
	b.picture("problems")
	b.press("tr:has([href$=crash])", "Logs")
	b.see(".switch [aria-current]", "stderr")
	b.open("/apps/crash")
	b.see(".endings tbody tr", "failed")
	b.picture("crashing")

	b.member.Must(t, "DELETE", "/v2/apps/crash", "")
	for condition, name := range map[string]string{"waiting": "huge", "unhealthy": "sick"} {
		b.open("/apps?condition=" + condition)
		b.see("tbody tr", name+"\tdeploying")
		b.count("tbody tr", 1)
	}
}

func TestMoreRunningThanWantedIsNoFraction(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	b.member.Deploy(t, "/web", sleepers)
	b.member.Must(t, "PUT", "/v2/apps/web", `{"healthChecks": [{"protocol": "COMMAND", "command": {"value": "false"}}]}`)
	b.open("/apps/web")
	b.see(".summary", "4 running, 2 wanted")
	b.keys("ga")
	b.see("td", "4, 2 wanted")
}

func TestJobsAndTheirRuns(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	b.member.Deploy(t, "/web", sleepers)
	b.member.Deploy(t, "/migrate", `{"cmd": "echo migrated", "cpus": 0.1, "labels": {"ekiden.mode": "job"}}`)
	b.member.Deploy(t, "/report", `{"cmd": "echo begun; sleep 1000", "cpus": 0.1, "labels": {"ekiden.mode": "job", "ekiden.schedule": "0 0 29 2 *"}}`)
	b.open("/")
	b.press("header", "Jobs")
	b.see("tbody tr:first-child", "succeeded")
	b.see("tbody tr:last-child", "0 0 29 2 *")
	b.count("tbody tr", 2)
	b.picture("jobs")

	b.press("tbody", "/report")
	b.see(".empty", "No runs")
	b.press("main", "Run now")
	b.confirm("Run")
	b.press(".runs", "Logs")
	b.see(".log", "begun")
	b.press(".tabs", "Runs")
	b.see(".runs", "manual")
	b.picture("runs")
	b.press(".runs", "Stop run")
	b.confirm("Stop")
	b.see(".runs .badge", "stopped")
}

func TestAKeptVolumeIsDestroyedOnlyByName(t *testing.T) {
	t.Parallel()
	chromium(t)
	b := browse(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL(), Args: []string{"--mesos_role", "data"}})
	for _, id := range []string{"/old/db", "/db"} {
		b.member.Deploy(t, id, `{"cmd": "x", "cpus": 0.1, "container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`)
	}
	b.member.Must(t, "DELETE", "/v2/groups/old", "")
	b.member.AwaitDeployments(t)
	b.open("/volumes")
	b.see("tr:has(button)", "retained")
	b.count("tbody tr", 2)
	b.count("tbody button", 1)
	b.picture("volumes")
	b.press("tbody", "Destroy")
	b.fill("id", "/db")
	b.press("dialog", "Destroy")
	b.see("dialog", "That is not /old/db.")
	b.fill("id", "/old/db")
	b.confirm("Destroy")
	b.count("tbody tr", 1)
	b.press("tbody", "/db")
	b.press(".tabs", "Volumes")
	b.see("tbody .badge", "used")
}

func TestLogsAndChecksOnRealMesos(t *testing.T) {
	t.Parallel()
	chromium(t)
	needPython(t)
	cluster := mesosrig.Start(t, mesosrig.Options{Standalone: true, Agents: make([]mesosrig.AgentOptions, 1)})
	b, served := browse(t, noderig.Options{Master: cluster.URL()}), t.TempDir()
	b.member.Deploy(t, "/web", fmt.Sprintf(`{"cmd": %q, "cpus": 0.1, "mem": 64, "portDefinitions": [{"port": 0}], "healthChecks": [
		{"protocol": "MESOS_HTTP", "path": "/up", "delaySeconds": 0, "intervalSeconds": 1, "maxConsecutiveFailures": 0}]}`,
		`printf '\033[32mserving\033[0m now\n'; cd `+served+`; touch up; exec python3 -u -m http.server --bind 127.0.0.1 $PORT0`))
	b.open("/apps/web")
	b.see(".instances .badge.good", "healthy")
	b.see(".usage", "of 0.1 CPUs and")
	b.press(".instances", "Logs")
	b.see(".log", "serving now")
	b.press("main", "stderr")
	b.see(".log", `"GET /up HTTP/1.1" 200`)
	b.picture("mesos-logs")

	if err := os.Remove(filepath.Join(served, "up")); err != nil {
		t.Fatal(err)
	}
	b.press(".tabs", "Instances")
	b.see(".instances .badge.bad", "unhealthy")
	b.picture("mesos-unhealthy")
}
