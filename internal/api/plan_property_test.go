package api

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// TestApplyDoesWhatPlanSaid leaves releases in all kinds of states, and then judges an apply by what Mesos runs.
func TestApplyDoesWhatPlanSaid(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := &releaser{newCluster(t, safeDefaults), rand.New(rand.NewPCG(seed, 14)), map[string]wish{}}
			for range 4 {
				for range u.IntN(3) {
					u.disturb()
				}
				if u.judge(u.edit(8)); t.Failed() {
					return
				}
			}
		})
	}
}

// releaser edits one file, a group, and sends it.
type releaser struct {
	*cluster
	*rand.Rand
	file map[string]wish
}

// A wish is one app in the file.
type wish struct {
	cmd             string
	instances       int
	canary, backoff bool
}

func (w wish) broken() bool { return w.cmd == "fail" || w.cmd == "crash" }

var wishedApps = []string{"/g/a", "/g/b", "/g/db"}

// edit changes the file at random. One new command in odds is broken.
func (u *releaser) edit(odds int) string {
	var apps []string
	for _, id := range wishedApps {
		w, present := u.file[id]
		if u.IntN(7) == 0 {
			delete(u.file, id)
			continue
		}
		if !present || w.broken() || u.IntN(2) == 0 {
			if w.cmd = []string{"x", "y", "z"}[u.IntN(3)]; u.IntN(odds) == 0 {
				w.cmd = []string{"fail", "crash"}[u.IntN(2)]
			}
		}
		if !present || u.IntN(3) == 0 {
			w.instances = u.IntN(5)
		}
		w.canary, w.backoff = w.canary != (u.IntN(5) == 0), w.backoff != (u.IntN(5) == 0)
		u.file[id] = w
		fields := fmt.Sprintf(`"id":%q,"cmd":%q,"instances":%d,"cpus":0.1,"mem":32,"role":"g"`, id, w.cmd, w.instances)
		for _, option := range []struct {
			on    bool
			field string
		}{
			{w.canary, oneCanary}, {w.backoff, `"backoffSeconds":2`}, {id == "/g/b", `"dependencies":["/g/a"]`},
			{id == "/g/db", `"container":{"type":"MESOS","volumes":[{"containerPath":"d","mode":"RW","persistent":{"size":1}}]}`},
		} {
			if option.on {
				fields += "," + option.field
			}
		}
		apps = append(apps, "{"+fields+"}")
	}
	return `{"id":"/g","apps":[` + strings.Join(apps, ",") + `]}`
}

func (u *releaser) disturb() {
	line, body := []string{applying, "PUT /v2/groups/g"}[u.IntN(2)]+"?force=true", u.edit(3)
	sent := u.do(line, body)
	wait, move := time.Duration([]int{1, 8, 13, 40}[u.IntN(4)])*time.Second, []string{"cancel", "pause", "rollback", "resume"}[u.IntN(4)]
	u.t.Logf("%s %s: %d; %s after %s", line, body, sent.status, move, wait)
	u.pass(wait)
	for _, d := range u.inProgress() {
		u.do("POST /ekiden/v1/deployments/"+d.ID+"/"+move, "")
	}
	u.pass(time.Second)
}

func decode[T any](r reply) (value T) {
	if err := json.Unmarshal([]byte(r.text), &value); err != nil {
		r.t.Fatal(err)
	}
	return value
}

func (u *releaser) inProgress() []wire.Deployment {
	return decode[wire.Page[wire.Deployment]](u.get("/ekiden/v1/deployments?active=true")).Items
}

// running returns the command of each task on Mesos, by app and task id.
func (u *releaser) running() map[string]map[string]string {
	apps := map[string]map[string]string{}
	for _, id := range wishedApps {
		apps[id] = map[string]string{}
	}
	u.onMesos(func(m *model.Master) error {
		for _, task := range m.Tasks() {
			if ref, _ := spec.ParseTaskID(task.ID); !task.Ended() {
				apps[ref.RunID()][task.ID] = task.Info.GetCommand().GetValue()
			}
		}
		return nil
	})
	return apps
}

func (u *releaser) retained() map[string]bool {
	volumes := map[string]bool{}
	for _, v := range decode[wire.Page[wire.Volume]](u.get("/ekiden/v1/volumes")).Items {
		volumes[v.ID] = v.State == wire.VolumeRetained
	}
	return volumes
}

// follow does what an operator would to see deployments through, and reports whether all succeeded.
func (u *releaser) follow(ids []string) bool {
	for _, id := range ids {
		path := "/ekiden/v1/deployments/" + id
		for round := 0; ; round++ {
			detail := u.get(path)
			d := decode[wire.DeploymentDetail](detail)
			if d.Outcome == "succeeded" {
				break
			} else if d.Outcome != "in progress" || d.Failing || round == 40 {
				u.t.Log(detail.text)
				return false
			}
			if d.Paused {
				u.do("POST "+path+"/resume", "").is(200)
			} else if d.AtCanary {
				u.do("POST "+path+"/promote", "")
			}
			u.pass(10 * time.Second)
		}
	}
	return true
}

func (u *releaser) judge(body string) {
	before, volumes := u.running(), u.retained()
	for _, i := range decode[wire.Page[wire.Instance]](u.get("/ekiden/v1/instances")).Items {
		if i.KillReason != "" {
			delete(before[i.Service], i.Tasks[0].ID) // its end was decided earlier
		}
	}
	planned := u.do("POST /ekiden/v1/plan", body).is(200)
	plan := decode[wire.Plan](planned)
	u.t.Logf("over %v, apply %s: %s", before, body, planned.text)
	applied := decode[wire.Plan](u.do(fmt.Sprint(applying, "?force=", len(plan.LockedBy) > 0), body).is(200).
		has("changes", planned.json("changes"), "volumes.*.id", planned.json("volumes.*.id")))

	broken := slices.ContainsFunc(wishedApps, func(id string) bool { return u.file[id].broken() && u.file[id].instances > 0 })
	if !u.follow(slices.DeleteFunc(append([]string{applied.DeploymentID}, applied.Ongoing...), func(id string) bool { return id == "" })) {
		if !broken {
			u.t.Error("a good file did not succeed")
		}
		return
	}
	after := u.running()
	for _, id := range wishedApps {
		w, cmds := u.file[id], []string{}
		for _, cmd := range after[id] {
			cmds = append(cmds, cmd)
		}
		if !w.broken() {
			equal(u.t, "what "+id+" runs", cmds, slices.Repeat([]string{w.cmd}, w.instances))
		} else if slices.ContainsFunc(cmds, func(cmd string) bool { return cmd != w.cmd }) {
			u.t.Errorf("%s runs %v after a success", id, cmds)
		}
	}
	// The plan leaves it to the deployments that it calls ongoing to say what they do.
	if len(plan.Ongoing) == 0 && !broken {
		u.compareKills(plan, before, after)
		u.compareVolumes(plan, volumes)
	}
}

func (u *releaser) compareKills(plan wire.Plan, before, after map[string]map[string]string) {
	for _, id := range wishedApps {
		killed, said := 0, 0
		for task := range before[id] {
			if after[id][task] == "" {
				killed++
			}
		}
		for _, change := range plan.Changes {
			if change.ID == id {
				said = max(change.Restarts, len(before[id])-change.To)
			}
		}
		equal(u.t, "tasks of "+id+" that ended", killed, said)
	}
}

func (u *releaser) compareVolumes(plan wire.Plan, before map[string]bool) {
	said, happened, after := map[string]wire.VolumeEffect{}, map[string]wire.VolumeEffect{}, u.retained()
	for _, v := range plan.Volumes {
		if v.Effect != wire.LeaveVolume {
			said[v.ID] = v.Effect
		}
	}
	for id, was := range before {
		switch is, exists := after[id]; {
		case !exists:
			happened[id] = wire.DestroyVolume
		case is && !was:
			happened[id] = wire.RetainVolume
		case was && !is:
			happened[id] = wire.ReuseVolume
		}
	}
	equal(u.t, "what became of volumes", happened, said)
}
