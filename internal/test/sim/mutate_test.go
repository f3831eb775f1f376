package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// guard is a piece of the product that upholds a rule, and the edit that takes it out.
type guard struct {
	name, file    string
	with, without string
	// breaks are the rules by which the checker may notice.
	breaks []Rule
}

const (
	core       = "scheduler/internal/"
	fleet      = core + "instances/"
	commitFile = "internal/commit/commit.go"
	storeFirst = "receipt, err := c.store(ctx, batch.Steps)"
)

var guards = []guard{
	// Nothing leaves before it is durable.
	{"calls wait for the write", commitFile, storeFirst,
		"if !slices.ContainsFunc(batch.Steps, func(s Step) bool { return s.subscribed() }) {\n" +
			"c.send(ctx, batch.Steps)\nfor i := range batch.Steps { batch.Steps[i].Frame.Calls = nil }\n}\n" + storeFirst, []Rule{Durability}},
	early("launches wait for the write", "ACCEPT"),
	early("kills wait for the write", "KILL"),
	early("acknowledgements wait for the write", "ACKNOWLEDGE"),
	{"replies wait for the write", commitFile, storeFirst,
		"for i := range batch.Steps { s := &batch.Steps[i]\n" +
			"if _, ok := s.Input.Message.(scheduler.Command); ok { s.Answer(s.Frame.Reply); s.Answer = nil } }\n" + storeFirst, []Rule{Durability}},
	{"views wait for the write", commitFile, storeFirst, "c.member.Publish(batch, Receipt{Seq: c.seq})\n" + storeFirst, []Rule{Durability}},
	{"a failed write stops the batch", commitFile, "c.seq, err = c.journal.Append(ctx, entry)", "c.seq, _ = c.journal.Append(ctx, entry)",
		[]Rule{Durability, Subscribing}},
	{"a reply without changes is fenced", commitFile, "return s.Frame.Reply != nil", "return false", []Rule{Durability}},

	// A task id is used once, a silent launch is reconciled, and a KILL repeats.
	{"a relaunch has a new task id", fleet + "round.go", "former.Incarnation + 1", "former.Incarnation", []Rule{TaskIDs}},
	{"a relaunch on a volume has a new task id", fleet + "reservations.go", "i.Incarnation + 1", "i.Incarnation", []Rule{TaskIDs}},
	{"instance ids differ within a millisecond", core + "step/step.go", "max(c.Clock+1, ", "max(c.Clock, ", []Rule{TaskIDs, Volumes}},
	{"an ACCEPT is sent once", commitFile, "c.sink.Send(ctx, calls)", "c.sink.Send(ctx, append(calls, calls...))", []Rule{Offers}},
	{"a silent launch is reconciled", fleet + "round.go", "now.Add(f.config.ConfirmLaunch)", "0", []Rule{TaskIDs}},
	{"a KILL repeats", fleet + "kill.go", "doubled(firstKillRetry, i.Signals, f.config.KillRetry)", "100 * time.Hour", []Rule{Convergence}},
	{"a KILL of an unknown task repeats", core + "reconcile/unknown.go", "now.Add(r.config.KillRetry)", "now.Add(100 * time.Hour)", []Rule{Convergence}},

	// A jump of the wall clock ends no timer early.
	{"a term follows a monotonic clock", "scheduler/clock.go", "c.now.IsZero()", "c.now.Before(wall)", []Rule{Kills, Deployments, Silence}},
	{"the next leader allows for the lag", "scheduler/core.go", "c.inheritTimers()", "", []Rule{Kills, Deployments, Silence}},

	// Every write checks the candidate node and the term, and an unknown outcome is read back.
	{"a write checks the candidate node", "internal/store/writer.go", "w.checks = []zkconn.Op{zkconn.Check(term.Node, zkconn.AnyVersion)}", "", []Rule{Fencing}},
	{"a write checks the term", "internal/store/writer.go", "w.checks = append(w.checks, zkconn.Check(termPath, version))", "_ = version", []Rule{Fencing}},
	{"the first writer checks the term", "internal/store/writer.go", "w.checks = append(w.checks, zkconn.Check(termPath, 0))", "", []Rule{Fencing}},
	{"a fence is a write", "internal/store/writer.go", "_, err := w.write(ctx)\n", "var err error\n", []Rule{Subscribing, Durability}},
	{"an unknown outcome is no success", "internal/store/fence.go", "case err == nil && len(ops) == 0:",
		"case errors.Is(err, zkconn.ErrUnknownOutcome) && len(ops) > 0 && ops[0].Path == headPath:\nreturn ops[0].Version + 1, nil\ncase err == nil && len(ops) == 0:",
		[]Rule{Durability, Soundness, Identity, Subscribing}},
	{"an unknown outcome is read back", "internal/store/fence.go", "case refused && attempt > 1:", "case false:", []Rule{Soundness}},

	// The term is confirmed around each SUBSCRIBE.
	{"a fence comes before SUBSCRIBE", commitFile, "even a deposed leader's.\n\t\treturn true", "\nreturn false", []Rule{Subscribing}},
	{"a fence comes after SUBSCRIBED", commitFile, "return s.subscribed()\n", "return false\n", []Rule{Subscribing}},
	{"a failover tests the fence", commitFile, "return s.failedOver()\n", "return false\n", []Rule{Subscribing}},

	// Silence is not death.
	{"each subscription reconciles", fleet + "rollcall.go", "\t\t\ti.AskAt, i.Asks = last, 0\n", "", []Rule{Silence}},
	{"questions name the agent", fleet + "ask.go", ", AgentID: &mesos.AgentID{Value: i.LastAgent()}", "", []Rule{Silence}},
	{"questions go in batches", fleet + "ask.go", "slices.Chunk(f.asks, asksPerCall)", "slices.Chunk(f.asks, len(f.asks))", []Rule{Silence}},
	{"questions are repeated", fleet + "ask.go", "doubled(firstAskRetry, i.Asks, lastAskRetry)", "100 * time.Hour", []Rule{Silence, TaskIDs, Convergence}},
	{"questions back off", fleet + "ask.go", "doubled(firstAskRetry, i.Asks, lastAskRetry)", "firstAskRetry", []Rule{Silence}},
	{"implicit reconciliation follows", core + "reconcile/reconcile.go", "r.mesos.Reconcile(nil)", "", []Rule{Silence}},
	{"reconciliation is periodic", core + "reconcile/reconcile.go", "r.reconcile(false)", "", []Rule{Silence}},
	{"safe mode holds kills", fleet + "ask.go", " || s.unconfirmed > 0", "", []Rule{Silence}},
	{"safe mode holds timeouts", fleet + "watch.go", "\tcase i.Unconfirmed:\n", "", []Rule{Silence}},
	{"safe mode holds a returning task's kill", fleet + "update.go", " && !f.Holds(i.service)", "", []Rule{Silence}},
	{"unreachable is not ended", "scheduler/state/instance.go", "mesos.TASK_DROPPED, mesos.TASK_GONE,", "mesos.TASK_DROPPED, mesos.TASK_GONE, mesos.TASK_UNREACHABLE,",
		[]Rule{Silence, Kills}},
	{"unknown tasks wait for safe mode", core + "reconcile/unknown.go", "r.fleet.Unconfirmed() == 0 && ", "", []Rule{Silence}},
	{"unknown tasks are killed slowly", core + "reconcile/unknown.go", "min(len(ready), unknownKillsPerTick)", "len(ready)", []Rule{Silence}},
	{"too many unknown tasks wait for an operator", core + "reconcile/unknown.go", " || len(r.Unknown) > r.fleet.Alive()", "", []Rule{Silence}},

	// One user cannot hurt another.
	{"a refused role is withdrawn", core + "subscription/rejections.go", "s.refuse(s.Roles[joining].Name, reason)", "", []Rule{Isolation}},
	{"a refused SUBSCRIBE asks for less", core + "subscription/rejections.go", "s.Cautious = true", "", []Rule{Convergence, Isolation}},
	{"a rejected call is made up for", "scheduler/rejected.go", "c.mesos.Repair(in.Call, in.Offers)", "", []Rule{Convergence, Isolation}},
	{"only the largest launch is blamed", fleet + "refused.go", " && i.service == culprit.service", "", []Rule{Isolation}},
	{"a round is bounded in bytes", fleet + "budget.go", "max(leastCost, f.template(s, run).Size())", "leastCost", []Rule{Isolation}},

	// A store that has gone back harms nothing.
	{"a newer task is not one that was given up", core + "reconcile/unknown.go", "origin := r.originOf(id)", "origin := givenUp", []Rule{Rewind, Silence}},
	{"an old daemon is not trimmed", fleet + "mode_daemon.go", "s.switchedOn() && f.Doubts(s)", "false", []Rule{Rewind}},
	{"an old deployment has no deadline", core + "deploy/progress.go", " || p.fleet.Doubts(s)", "", []Rule{Rewind}},
	{"a later incarnation is newer than its record", core + "reconcile/lineage.go", "ref.Incarnation > i.Incarnation", "false", []Rule{Rewind}},
	{"launches wait for the survey", fleet + "round.go", "r.fleet.Survey.Waiting[s.ID]", "false", []Rule{Rewind}},
	{"an old deployment does not scale down", fleet + "ask.go", " || f.outgrown(s)", "", []Rule{Rewind}},

	// Nothing of a job runs twice, and only exit 0 is a success.
	{"a due time is used up", fleet + "schedule.go", "f.openRun(s, state.JobRun{Cause: state.BySchedule, Due: last})",
		"f.openRun(s, state.JobRun{Cause: state.BySchedule, Due: last})\nif f.step.Now < f.mesos.SubscribedAt.Add(time.Second) { f.editJob(s.ID, func(j *state.Job) { j.Due-- }) }", []Rule{Jobs}},
	{"a due time stays used up under a slower clock", fleet + "schedule.go", "clockFault = 24 * time.Hour", "clockFault = 0", []Rule{Jobs}},
	{"a finished job is not run by a later change", core + "deploy/versions.go", "cmp.Or(d.passedConfig(effective), ", "cmp.Or(", []Rule{Jobs}},
	{"only exit 0 is a success", fleet + "parts.go", "i.Condition() == mesos.TASK_FINISHED && ", "", []Rule{Jobs}},
	{"retries are bounded", fleet + "parts.go", "true, part.Failures+1", "true, part.Failures", []Rule{Jobs}},
	{"an unreachable run is not started again", "internal/marathon/job.go", "Disabled: resident || job", "Disabled: resident", []Rule{Jobs}},
	{"a step waits for the jobs of other deployments", core + "deploy/steps.go", "if !p.gate(d) {", "if true {", []Rule{Jobs}},
	{"a cancellation ships nothing past a job", core + "deploy/gate.go", "if len(held) == 0 {", "if true {", []Rule{Jobs}},
	{"a restored store runs nothing again", fleet + "jobs.go", "records.Job(id).Restores == records.Framework().Restores", "true", []Rule{Rewind}},

	// An eviction is of use, and evictions come to rest.
	{"only a much lower priority is evicted", "scheduler/spec/priority.go", "a >= b+PriorityGap", "a >= b+PriorityGap/2", []Rule{Kills}},
	{"an eviction heeds constraints", fleet + "victims.go", " && f.Sieve.Suits(run, c.agent.Agent)", "", []Rule{Kills, Evictions}},
	{"evictions keep to their rate", fleet + "evict.go", "return f.EvictionsPaid <= f.step.Now ||", "return true ||", []Rule{Evictions}},
	{"a miss pauses evictions", fleet + "evict.go", " || now < s.Evictions.PausedUntil()", "", []Rule{Evictions}},
	{"a crash loop evicts no more", fleet + "evict.go", "if f.crashes(s, run) {", "if false {", []Rule{Evictions}},
	{"a waiting instance evicts", "scheduler/input.go", "c.queue.Tick()", "", []Rule{Evictions}},

	// The checker's other parts can fail too.
	{"a rollout keeps its floor", "scheduler/internal/rollout/bounds.go", "math.Ceil(", "math.Floor(", []Rule{Capacity}},
	{"a rollout keeps its ceiling", fleet + "rollout.go", "s.bounds().Ceiling-alive)", "s.bounds().Ceiling+1-alive)", []Rule{Capacity}},
	{"health kills are bounded", fleet + "settle.go", "s.Kills++", "", []Rule{Capacity}},
	{"UNIQUE holds", "scheduler/internal/placement/rules.go", "case spec.Unique:\n\t\treturn n == 0", "case spec.Unique:\nreturn n <= 1", []Rule{Constraints}},
	{"a drained host takes nothing", "scheduler/mesos.go", "offered = c.maintenance.MarkDrained(offered)", "", []Rule{Constraints}},
	{"a canary holds", fleet + "rollout.go", "limit-int(s.total.filled)", "limit+1-int(s.total.filled)", []Rule{Deployments}},
	{"a new configuration is tried", core + "deploy/steps.go", "if change.Prove && (", "if false && (", []Rule{Trials}},
	{"old instances stay during a trial", fleet + "trial.go", "a.guarded, a.room = true,", "a.guarded, a.room = false,", []Rule{Trials}},
	{"a proof takes its time", fleet + "trial.go", " && max(i.GoodSince, i.Since) <= before", "", []Rule{Trials}},
	{"a release waits for its proof", fleet + "rollout.go", "s.retiring > 0 || s.onTrial() ||", "s.retiring > 0 ||", []Rule{Trials}},
	{"a scale-down keeps volumes", fleet + "kill.go", "f.retire(i, reason, false)", "f.retire(i, reason, true)", []Rule{Volumes}},
	{"a side effect keeps volumes", fleet + "retention.go", "return !named && f.config.VolumeRetention > 0", "return false", []Rule{Volumes}},
	{"a service that returns gets its volumes", fleet + "retention.go", "f.retainUntil(i, 0)", "", []Rule{Volumes}},
	{"a gone agent is left", fleet + "gone.go", "\tf.drop(i)\n", "\tf.awaitOffer(i)\n", []Rule{Convergence}},
	{"a killed task ends first", fleet + "standing.go", "!resident && !st.awaiting", "!resident", []Rule{Capacity}},
	{"a wiped id is not used again", fleet + "round.go", " && !i.Wiped", "", []Rule{TaskIDs}},
	{"retention ends", fleet + "watch.go", "return f.retentionEnds(i)", "", []Rule{Convergence}},
	{"volumes in use are not destroyed", "scheduler/volumes.go", "case !i.Retired:", "case false:", []Rule{Volumes, Kills}},
	{"a release waits for a pod's executor", fleet + "reservations.go", " && offered.HasVolumes", "", []Rule{Convergence}},
	{"a second member confirms a health kill", fleet + "verdicts.go", "if next.Confirmer == \"\" {\n\t\tf.condemnAtLimit(i, next)", "if true {\nf.condemnAtLimit(i, next)", []Rule{Kills}},
	{"only a shard's owner is believed", core + "probing/assignments.go", "shard.Member == member && shard.Claimed", "shard.Claimed", []Rule{Tokens}},
	{"offers are suppressed", core + "subscription/roles.go", "if len(suppress) > 0 {", "if false {", []Rule{Convergence}},
	{"memory is restored", fleet + "memory.go", "i.InstanceMemory = saved", "", []Rule{Determinism}},
}

// early sends the calls of one type ahead of the write.
func early(name, kind string) guard {
	return guard{name, commitFile, storeFirst, `
		for i := 0; i < len(batch.Steps) && c.sink != nil && !batch.Steps[i].disconnected(); i++ {
			calls := &batch.Steps[i].Frame.Calls
			*calls = slices.DeleteFunc(slices.Clone(*calls), func(call mesosclient.Call) bool {
				if call.Message.Type == mesos.Call_` + kind + ` {
					c.sink.Send(ctx, []mesosclient.Call{call})
				}
				return call.Message.Type == mesos.Call_` + kind + `
			})
		}
		` + storeFirst, []Rule{Durability}}
}

// remove returns the path of the guard's file, and its source without the guard.
func (g guard) remove(t *testing.T) (path, source string) {
	path, err := filepath.Abs(filepath.Join("../../..", g.file))
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if n := strings.Count(string(text), g.with); err != nil || n != 1 {
		t.Fatalf("%s: %s has %q %d times (%v); bring this guard's entry in line with the code", g.name, g.file, g.with, n, err)
	}
	return path, strings.Replace(string(text), g.with, g.without, 1)
}

func TestEveryGuardIsWhereItsEntrySays(t *testing.T) {
	for _, g := range guards {
		g.remove(t)
	}
}

var brokenRule = regexp.MustCompile(`simulation (\d+) broke the rule "([^"]+)".*`)

// TestRemovingAGuardFailsTheSimulator builds the simulator once for each guard,
// with an overlay, so the product has no switch that turns a guard off.
func TestRemovingAGuardFailsTheSimulator(t *testing.T) {
	if os.Getenv("EKIDEN_MUTATE") == "" {
		t.Skip("takes some minutes; run `make mutate`")
	}
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			path, source := g.remove(t)
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replacements, _ := json.Marshal(map[string]map[string]string{"Replace": {path: mutant}})
			for file, content := range map[string][]byte{mutant: []byte(source), overlay: replacements} {
				if err := os.WriteFile(file, content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1",
				"-run", "^TestSimulations$", ".", "-runs=20000", "-failures=1").CombinedOutput()
			// Simulations run side by side, so more than one can fail.
			failures := brokenRule.FindAllSubmatch(output, -1)
			at := slices.IndexFunc(failures, func(failure [][]byte) bool { return slices.Contains(g.breaks, Rule(failure[2])) })
			if at < 0 {
				t.Fatalf("want a simulation to break one of %q, and got:\n%s", g.breaks, output)
			}
			failure := failures[at]
			number, _ := strconv.ParseUint(string(failure[1]), 10, 64)
			if _, anyway := Run(number, nil); anyway != nil {
				t.Fatalf("with the guard in place: %v", anyway)
			}
			t.Logf("%s", failure[0])
		})
	}
}
