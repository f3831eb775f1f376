// Package sim runs a whole Ekiden group, under faults, from one number.
//
// The cores, the commit logic and the store are the real ones. ZooKeeper, Mesos,
// the election, the probers and the users are models. A run has two halves: a
// storm of faults and commands, and a calm in which the cluster must converge.
//
// The checker does not take the scheduler's word. It has three parts:
//
//   - the ledger reads the journal for itself, and sees everything that leaves a process;
//   - a judge follows each term's decisions, and weighs them against what that
//     term was told and what really happened to the tasks;
//   - the final inspection compares what runs in the end with what was asked for.
//
// Only one goroutine runs at a time, and time is simulated, so a number always gives the same run.
package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Rule names what a failure breaks.
type Rule string

// The rules that the checker holds.
const (
	Durability  Rule = "durability"  // nothing leaves before it is stored, and nothing stored is lost
	TaskIDs     Rule = "task ids"    // an id is launched once, and a silent launch is asked about
	Offers      Rule = "offers"      // each is answered, once
	Fencing     Rule = "fencing"     // only the elected writer of the latest term changes the store
	Subscribing Rule = "subscribing" // the term is confirmed around each SUBSCRIBE
	Identity    Rule = "identity"    // there is one framework, and it outlives every process
	Silence     Rule = "silence"     // silence is not death
	Kills       Rule = "kills"       // each has a cause
	Capacity    Rule = "capacity"
	Constraints Rule = "constraints"
	Deployments Rule = "deployments"
	Volumes     Rule = "volumes"
	Rewind      Rule = "rewind" // a store that has gone back harms nothing that is newer
	Trials      Rule = "trials"
	Jobs        Rule = "jobs" // nothing runs twice, and only exit 0 is a success
	Tokens      Rule = "tokens"
	Determinism Rule = "determinism" // a restored core decides like the original
	Convergence Rule = "convergence"
	Soundness   Rule = "soundness" // no panic, invalid call or unexplained exit
)

// Failure is the first rule that a run broke.
type Failure struct {
	Number uint64
	Rule   Rule
	At     time.Duration
	Text   string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("simulation %d broke the rule %q at %s: %s", f.Number, f.Rule, f.At, f.Text)
}

// Tally counts what happened in a run, by kind.
type Tally map[string]int

// epoch is when every run begins.
var epoch = state.TimeOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))

type world struct {
	dice
	number uint64
	trace  io.Writer
	tally  Tally

	now     state.Time
	agenda  []appointment // the next one last
	running *fiber
	failure *Failure
	over    bool

	weather weather
	config  scheduler.Config
	// calmSince is 0 during the storm.
	calmSince state.Time
	clocks    clocks
	// unconfirmableAt is when a leader last had no second member to confirm a verdict.
	unconfirmableAt state.Time

	zk        *zooKeeper
	mesos     *cluster
	processes []*process // the latest at each address
	user      *user
	ledger    *ledger
	gate      *gate
	hostile   *hostile
	runs      *runLedger
	// batch is nil in most runs.
	batch   *batch
	contest contest
	// oldCopy is nil, or the store as it is to be put back.
	oldCopy *state.State
}

type appointment struct {
	at state.Time
	do func()
}

// Run plays the simulation with this number. It writes a timeline to trace, unless that is nil.
func Run(number uint64, trace io.Writer) (Tally, *Failure) {
	w := &world{
		dice: dice{rand.New(rand.NewPCG(number, 0))}, number: number, trace: trace, tally: Tally{}, now: epoch,
		clocks: clocks{began: map[string]state.Time{}},
	}
	w.catchPanic(func() {
		w.populate()
		w.storm()
		for !w.over {
			w.next()
		}
		w.holdContest()
		w.rewind()
	})
	for _, p := range w.processes {
		p.unwind()
	}
	w.tally["seconds"] = int(w.now.Sub(epoch).Seconds())
	return w.tally, w.failure
}

func (w *world) populate() {
	w.weather, w.config = w.drawWeather(), w.drawConfig()
	w.zk = newZooKeeper(w)
	w.ledger, w.runs = newLedger(w), newRunLedger(w)
	w.mesos = newCluster(w)
	w.user = newUser(w)
	w.gate, w.hostile = newGate(w), newHostile(w)
	w.processes = make([]*process, pick(w.dice, 1, 2, 2, 3, 3, 3))
	for seat := range w.processes {
		w.start(seat)
	}
}

// next moves time to whatever is due first, and does it.
func (w *world) next() {
	first := w.agenda[len(w.agenda)-1]
	if at, ok := w.mesos.Next(); ok && at.Before(first.at.Time()) {
		w.now = max(w.now, state.TimeOf(at.Add(time.Millisecond-1)))
		w.mesos.advance()
		return
	}
	w.agenda, w.now = w.agenda[:len(w.agenda)-1], first.at
	w.mesos.advance()
	first.do()
	w.mesos.advance()
}

// at schedules do behind everything else that is due by then.
func (w *world) at(at state.Time, do func()) {
	at = max(at, w.now)
	place := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= at })
	w.agenda = slices.Insert(w.agenda, place, appointment{at, do})
}

func (w *world) after(d time.Duration, do func()) { w.at(w.now.Add(d), do) }

func (w *world) fail(rule Rule, format string, args ...any) {
	if w.failure == nil {
		w.failure = &Failure{w.number, rule, w.now.Sub(epoch), fmt.Sprintf(format, args...)}
		w.logf("FAILED: %s", w.failure.Text)
	}
	w.over = true
}

// noError reports whether err is nil, and fails the run otherwise.
func (w *world) noError(err error) bool {
	if err != nil {
		w.fail(Soundness, "%v", err)
	}
	return err == nil
}

// catchPanic turns a panic into a failure, so that it too comes with its number.
func (w *world) catchPanic(do func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (unwinding{}) {
			w.fail(Soundness, "panic: %v\n%s", cause, debug.Stack())
		}
	}()
	do()
}

// note counts something that happened, and puts it on the timeline.
func (w *world) note(kind, subject string) {
	w.tally[kind]++
	if w.trace != nil {
		w.logf("* %s %s", kind, subject)
	}
}

// dice are the one source of chance.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

// faultLength is the length of a fault: as often too short to be noticed as long enough to matter.
func (d dice) faultLength() time.Duration {
	return d.upTo(pick(d, time.Second, 8*time.Second, 45*time.Second))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// sometimes returns value with probability p, and otherwise zero.
func sometimes[T cmp.Ordered](d dice, p float64, value T) (zero T) {
	if d.chance(p) {
		return value
	}
	return zero
}
