package bench

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

const (
	benchCredentials = "bench:secret"
	// Volumes have agents of their own, so that none holds up a drain.
	apartFromVolumes = `,"constraints":[["generation","UNLIKE","0"]]`
	withVolume       = `,"constraints":[["generation","IS","0"]],` +
		`"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}`
)

// BenchmarkOperations is BenchmarkInterfaces for teams, secrets, jobs, volumes, agents, logs and events.
// The large cluster has a hundred times as much of everything as the small one.
func BenchmarkOperations(b *testing.B) {
	for _, row := range []struct {
		name  string
		scale int
	}{{"1000", 1}, {"100000", 100}} {
		b.Run(row.name, func(b *testing.B) {
			o := startOperations(b, row.scale)
			defer profile(b, o.leader, "profile?seconds=10")()
			o.timeReads(b)
			o.timeWrites(b)
			o.timeCommands(b)
			b.Run("ekiden_events", o.timeEvents)
		})
	}
}

// operations is a cluster in which every feature is in use.
type operations struct {
	*rig
	apps, databases workload
	keyFile         string
}

func startOperations(b *testing.B, scale int) *operations {
	o := &operations{
		apps:      workload{apps: 45 * scale, instances: 20, extra: apartFromVolumes},
		databases: workload{apps: 5 * scale, instances: 20, prefix: "db", extra: withVolume},
		keyFile:   filepath.Join(b.TempDir(), "keys"),
	}
	o.addKey(b)
	c := standard
	c.Agents, c.Endpoints = 50*scale, true
	o.rig = startRig(b, c, 1, func(options *noderig.Options) {
		options.Credentials = benchCredentials
		options.Args = append(options.Args, "--secrets_key_file", o.keyFile, "--mesos_role", "bench", "--mesos_authentication_principal", "bench")
	})
	o.launch(b, o.apps)
	o.launch(b, o.databases)
	jobs := workload{apps: 10 * scale, instances: 1, prefix: "job", extra: `,"labels":{"ekiden.mode":"job","ekiden.schedule":"0 0 29 2 *"}`}
	o.leader.Must(b, http.MethodPut, "/v2/apps", jobs.body("true"))
	for n := range 10*scale - 1 { // which leaves room for one more token
		o.leader.Must(b, http.MethodPut, fmt.Sprintf("/ekiden/v1/secrets/team%d/secret%d", n%20, n), `{"value":"`+rand.Text()+`"}`)
		o.leader.Must(b, http.MethodPatch, fmt.Sprintf("/ekiden/v1/quotas/team%d/part%d", n%20, n), `{"cpus":100}`)
		o.leader.CreateToken(b, fmt.Sprint("token", n), fmt.Sprintf("/team%d=deploy", n%20))
	}
	o.leader.AwaitDeployments(b)
	return o
}

func (o *operations) addKey(b *testing.B) {
	keys, _ := os.ReadFile(o.keyFile) // there is none at first
	key := sha256.Sum256(keys)
	must(b, os.WriteFile(o.keyFile, append(base64.StdEncoding.AppendEncode(keys, key[:]), '\n'), 0o600))
}

func (o *operations) task(b *testing.B, app int) noderig.Task {
	return o.leader.AwaitRunning(b, o.apps.id(app), o.apps.instances)[0]
}

func (o *operations) timeReads(b *testing.B) {
	task := o.task(b, 0)
	for _, path := range []string{
		"problems", "agents", "agents?sort=-instances", "agents/" + task.Host, "volumes", "volumes?service=" + o.databases.id(0),
		"secrets", "secret-keys", "quotas", "whoami", "tokens", "audit", "audit?service=" + o.apps.id(0), "services?jobs=true",
		"runs/team0/jobapp0", "logs/" + task.ID, "usage?within=" + o.apps.id(0), "usage",
	} {
		name := strings.NewReplacer(task.ID, "TASK", task.Host, "HOST").Replace(path)
		o.timeReply(b, http.MethodGet, name, path, "")
	}
}

func (o *operations) timeWrites(b *testing.B) {
	task := o.task(b, 1)
	for _, row := range [][3]string{
		{http.MethodPut, "secrets/team0/new", `{"value":"x"}`}, {http.MethodDelete, "secrets/team0/new"},
		{http.MethodPatch, "quotas", `{"cpus":1e6}`}, {http.MethodPost, "scale" + o.apps.id(2) + "?instances=21"}, {http.MethodDelete, "quotas"},
		{http.MethodPost, "tokens", `{"name":"new","grants":["/=read"]}`}, {http.MethodDelete, "tokens/new"},
		{http.MethodPost, "runs/team1/jobapp1", "{}"}, {http.MethodDelete, "runs/team1/jobapp1?run=1"},
		{http.MethodPost, "kill/" + task.ID}, {http.MethodPost, "rebalance" + o.apps.id(3)},
		{http.MethodPut, "agents/" + task.Host + "/drain"}, {http.MethodDelete, "agents/" + task.Host + "/drain"},
	} {
		o.timeReply(b, row[0], strings.NewReplacer(task.ID, "TASK", task.Host, "HOST").Replace(row[1]), row[1], row[2])
	}
}

func (o *operations) timeReply(b *testing.B, method, name, path, body string) {
	b.Run(method+"_"+caseName(name), func(b *testing.B) {
		began := time.Now()
		response := o.leader.Must(b, method, "/ekiden/v1/"+path, body)
		reportMillis(b, time.Since(began), "reply")
		report(b, float64(len(response.Body))/1000, "kB")
	})
}

func (o *operations) timeCommands(b *testing.B) {
	app, database := o.apps.id(4), o.databases.id(1)
	o.leader.Deploy(b, database, `{"instances":19}`)
	var volumes struct{ Items []struct{ ID, State string } }
	noderig.Eventually(b, "a volume is unused", func() bool {
		o.leader.Get(b, "/ekiden/v1/volumes?sort=state&service="+database, &volumes)
		return volumes.Items[0].State != volumes.Items[1].State
	})
	host := o.task(b, 6).Host
	o.addKey(b)
	for _, line := range []string{
		"whoami", "token list", "token create ci --grant /team0=deploy", "token revoke ci", "audit", "audit " + app,
		"secret list", "secret set /team0/new", "secret delete /team0/new", "secret rotate",
		"quota list", "quota set /team0 --cpus 100000", "quota delete /team0", "volumes list", "volumes destroy " + volumes.Items[0].ID,
		"run /team2/jobapp2 --detach", "run " + app + " --detach -- true", "runs /team2/jobapp2", "top " + app, "top",
		"logs -n 20 " + app, "logs " + o.task(b, 4).ID, "agents", "kill " + o.task(b, 5).ID, "rebalance " + app, "drain " + host, "undrain " + host,
	} {
		args := strings.Fields(line)
		b.Run(fmt.Sprintf("ekiden %.20s", caseName(line)), func(b *testing.B) {
			cmd, began := noderig.Command(b.Context(), b, args...), time.Now()
			cmd.Env, cmd.Stdin = append(cmd.Env, "EKIDEN_URL="+o.leader.URL, "EKIDEN_CREDENTIALS="+benchCredentials), strings.NewReader("value")
			out, err := cmd.CombinedOutput()
			if err != nil {
				b.Fatalf("%v: %.500s", err, out)
			}
			reportMillis(b, time.Since(began), "exit")
			report(b, float64(len(out))/1000, "kB")
		})
	}
}

// timeEvents reports how long after the request the command has printed that each of a tenth more instances is running.
func (o *operations) timeEvents(b *testing.B) {
	cmd := noderig.Command(b.Context(), b, "events", "--json", "--url", o.leader.URL, "--credentials", benchCredentials)
	out, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	noderig.Eventually(b, "it listens", func() bool { return o.leader.Metric("ekiden_event_subscribers") > 0 })

	more, began := workload{apps: o.apps.apps / 9, instances: 20, prefix: "more"}, time.Now()
	o.leader.Must(b, http.MethodPut, "/v2/apps", more.body("serve"))
	events := 0
	for lines, running := bufio.NewReader(out), 0; running < more.total(); events++ {
		var event struct{ TaskStatus, AppID string }
		line, err := lines.ReadBytes('\n')
		must(b, err)
		must(b, json.Unmarshal(line, &event))
		if event.TaskStatus == "TASK_RUNNING" && strings.Contains(event.AppID, more.prefix) {
			running++
		}
	}
	reportMillis(b, time.Since(began), "all-printed")
	report(b, float64(events), "events")
}
