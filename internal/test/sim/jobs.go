package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The batch user has a migration, an app that depends on it, and a job that is due every minute.
const (
	migration = "/batch/migrate"
	dependent = "/batch/api"
	minutely  = "/batch/cron"
)

// A job's command starts with how it behaves during the storm.
const (
	succeeds = "job-succeeds"
	fails    = "job-fails"
	lingers  = "job-lingers"
)

const jobTimeout = 15 * time.Second

func timerOf(run *state.JobRun) string { return fmt.Sprint("run ", run.Number, " of ", run.ID) }

// batch is a second user, in some runs. Each of its releases has a command that none before it had.
type batch struct {
	w    *world
	jobs []*jobPlan
	// api is the dependent app's command.
	api      string
	releases int
}

type jobPlan struct {
	id, command, labels string
	instances           int
	pod                 bool
	// restartsLost gives it an unreachable strategy of its own.
	restartsLost bool
}

// planBatch adds the batch user's commands to the storm.
func (w *world) planBatch(from, until state.Time) {
	if !w.chance(0.35) {
		return
	}
	b := &batch{w: w}
	for _, id := range []string{migration, minutely} {
		job := &jobPlan{id: id, pod: w.chance(0.25), restartsLost: w.chance(0.25), instances: 1 + w.IntN(2)}
		b.relabel(job)
		b.release(job)
		b.jobs = append(b.jobs, job)
	}
	b.api, w.batch = b.command(works), b
	w.at(from, func() { w.user.send(b.put(true, b.jobs...)) })
	for range 4 + w.IntN(12) {
		w.at(from.Add(w.upTo(until.Sub(from)+1)), func() { w.user.send(b.wish()) })
	}
	// Most of a storm lies between two due times, so trouble is aimed at them.
	for due := epoch.Add(time.Minute); due < until.Add(time.Minute); due = due.Add(time.Minute) {
		w.at(due.Add(w.upTo(2*time.Second)-time.Second/2), func() {
			if t := w.leader(); t != nil && w.calmSince == 0 && w.chance(0.5) {
				t.crash("crash at a due time")
			}
		})
	}
}

func (b *batch) command(kind string) string {
	b.releases++
	return fmt.Sprint(kind, " ", b.releases)
}

func (b *batch) release(job *jobPlan) {
	job.command = b.command(pick(b.w.dice, succeeds, succeeds, succeeds, fails, lingers))
}

func (b *batch) relabel(job *jobPlan) {
	w := b.w
	job.labels = fmt.Sprintf(`"ekiden.mode":"job","ekiden.overlap":%q,"ekiden.retries":%q`, pick(w.dice, "skip", "skip", "allow", "replace"), pick(w.dice, "0", "0", "2"))
	job.labels += sometimes(w.dice, 0.3, fmt.Sprintf(`,"ekiden.timeout":%q`, jobTimeout))
	if job.id == minutely {
		job.labels += `,"ekiden.schedule":"* * * * *"` + sometimes(w.dice, 0.3, `,"ekiden.timezone":"Asia/Kathmandu"`)
	}
}

func (b *batch) parse(job *jobPlan) (run *spec.Run, err error) {
	strategy := sometimes(b.w.dice, float64(one(job.restartsLost)), `"unreachableStrategy":{"inactiveAfterSeconds":5,"expungeAfterSeconds":10},`)
	if job.pod {
		container := `{"name":%q,"resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":%q}}}`
		body := fmt.Sprintf(`{"labels":{%s},"scaling":{"instances":%d},"scheduling":{%s"backoff":{"maxLaunchDelay":5}},"containers":[`+container+","+container+`]}`,
			job.labels, job.instances, strategy, "a", job.command, "b", job.command)
		run, _, err = marathon.ParsePod([]byte(body), job.id, b.w.user.options())
	} else {
		body := fmt.Sprintf(`{%s"labels":{%s},"instances":%d,"cmd":%q,"cpus":0.1,"mem":32,"maxLaunchDelaySeconds":5}`, strategy, job.labels, job.instances, job.command)
		run, _, err = marathon.ParseApp([]byte(body), job.id, nil, b.w.user.options())
	}
	return run, err
}

func (b *batch) put(withAPI bool, jobs ...*jobPlan) scheduler.Command {
	w := b.w
	d := scheduler.Deploy{Force: w.chance(0.6), Intent: pick(w.dice, "", scheduler.ToApply)}
	for _, job := range jobs {
		run, err := b.parse(job)
		if !w.noError(err) {
			return nil
		}
		d.Put = append(d.Put, run)
	}
	if withAPI {
		body := fmt.Sprintf(`{"cmd":%q,"cpus":0.1,"mem":32,"dependencies":[%q]}`, b.api, migration)
		run, _, err := marathon.ParseApp([]byte(body), dependent, nil, w.user.options())
		if !w.noError(err) {
			return nil
		}
		d.Put = append(d.Put, run)
	}
	d.Zones = marathon.Zones(d.Put)
	return d
}

func (b *batch) wish() scheduler.Command {
	w, job := b.w, pick(b.w.dice, b.jobs[0], b.jobs[0], b.jobs[1])
	records := w.ledger.state
	stored := records.Run(job.id)
	switch n := w.IntN(14); {
	case n < 3:
		b.release(job)
		b.api = b.command(pick(w.dice, works, works, crashes))
		return b.put(w.chance(0.7), job)
	case n < 5:
		b.api = b.command(works)
		return b.put(true)
	case n == 5:
		return b.put(true, b.jobs...)
	case n == 6:
		b.relabel(job)
		return b.put(false, job)
	case n == 7 && stored != nil:
		return scheduler.Deploy{Expect: []scheduler.Expectation{{ID: job.id, Version: stored.Version}}, Put: []*spec.Run{stored.Scaled(w.IntN(3))}, Intent: scheduler.ToScale}
	case n == 8 && stored != nil:
		if previous, err := records.Previous(stored); err == nil {
			return scheduler.Deploy{Put: []*spec.Run{previous}, Intent: scheduler.ToReturn}
		}
	case n == 9:
		return scheduler.StartRun{ID: job.id}
	case n == 10:
		return scheduler.StartRun{ID: w.user.anyID(), Command: []string{b.command(pick(w.dice, succeeds, fails, lingers))}}
	case n == 11:
		if open := slices.Collect(records.AllOpenRuns()); len(open) > 0 {
			run := pick(w.dice, open...)
			return scheduler.StopRun{ID: run.ID, Number: run.Number}
		}
	case n == 12:
		return w.user.steer()
	case n == 13 && w.chance(0.3):
		return scheduler.Deploy{Remove: []string{job.id}, Force: true}
	}
	return nil
}

// behaveAsJob makes a task end by itself, if its command is a job's.
func (w *world) behaveAsJob(command string, b *model.Behaviour) {
	if !strings.HasPrefix(command, "job-") {
		return
	}
	switch b.RunFor = time.Millisecond + w.upTo(5*time.Second); {
	case w.calmSince != 0:
	case strings.HasPrefix(command, fails):
		b.ExitCode = one(w.chance(0.8))
	case strings.HasPrefix(command, lingers):
		b.RunFor += w.upTo(80 * time.Second)
	}
}

// operate runs a job again that holds a deployment up, and switches the schedule off once it has shown that it still works.
func (b *batch) operate() {
	if b == nil {
		return
	}
	w, records := b.w, b.w.ledger.state
	// After a jump of the clocks, the due times of the next hour may have been used up.
	if cron := records.Run(minutely); cron != nil && cron.Instances > 0 && (w.runs.lastDueRan > w.calmSince || w.tally["clock jump"] > 0) {
		w.user.send(scheduler.Deploy{Put: []*spec.Run{cron.Scaled(0)}, Force: true})
	}
	for _, d := range w.user.unfinished() {
		switch id := records.StuckJob(d); {
		case id == "":
		case records.Run(id).Instances == 0:
			w.user.send(scheduler.Deploy{Put: []*spec.Run{records.Run(id).Scaled(1)}, Force: true})
		default:
			w.user.send(scheduler.StartRun{ID: id})
		}
	}
}

// missingRuns is the part of convergence that is about jobs.
func (w *world) missingRuns() string {
	records := w.ledger.state
	for run := range records.AllOpenRuns() {
		return fmt.Sprintf("run %d of %s has not ended", run.Number, run.ID)
	}
	for i := range records.AllInstances() {
		if i.Part != nil {
			return i.ID + " has outlived its run"
		}
	}
	cron := records.Run(minutely)
	return unless(cron == nil || cron.Instances == 0, "the minutely job has not run since the calm began")
}
