package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ledger is the checker's own copy of what is durable, with the history that the
// records forget. It reads each entry the moment ZooKeeper has it.
type ledger struct {
	w      *world
	store  *store.Store
	state  *state.State
	seq    uint64
	frozen *state.View // nil if state has changed since

	// moments orders events that share a millisecond.
	moments uint64
	// writers are the processes that have written, in the order of their first write.
	writers []*process
	// confirmed is the moment of each one's latest write, and failedOver that at
	// which it last heard of another's SUBSCRIBE.
	confirmed, failedOver map[*process]uint64

	// stored and deployments are all that ever had a record.
	stored      map[string]*storedTask
	deployments map[string]bool
	// created and released are by volume id.
	created, released map[string]bool
	// updates has the state that each update reported, by uuid.
	updates  map[string]state.TaskState
	answered map[string]bool // offer ids
}

type storedTask struct {
	// instance is the first record that named the task.
	instance *state.Instance
	// signal is the earliest time for its KILL, or 0 if none was decided.
	signal   state.Time
	drain    time.Duration
	launched bool
}

func newLedger(w *world) *ledger {
	return &ledger{
		w: w, store: store.New(w.zk.tree), state: state.New(),
		confirmed: map[*process]uint64{}, failedOver: map[*process]uint64{},
		stored: map[string]*storedTask{}, created: map[string]bool{}, released: map[string]bool{},
		deployments: map[string]bool{}, updates: map[string]state.TaskState{}, answered: map[string]bool{},
	}
}

func (l *ledger) moment() uint64 {
	l.moments++
	return l.moments
}

func (l *ledger) view() *state.View {
	if l.frozen == nil {
		l.frozen = l.state.Freeze()
	}
	return l.frozen
}

// wrote is told of every request that ZooKeeper has applied.
func (l *ledger) wrote(p *process, inSession bool) {
	switch at := slices.Index(l.writers, p); {
	case !inSession:
		l.w.fail(Fencing, "%s wrote after its session had ended", p)
	case at < 0:
		l.writers = append(l.writers, p)
	case at < len(l.writers)-1:
		l.w.fail(Fencing, "%s wrote after %s had taken the store", p, l.writers[at+1])
	}
	l.confirmed[p] = l.moment()
	if _, err := l.store.Read(context.Background(), l.seq, l); err != nil {
		l.w.fail(Durability, "the journal cannot be read: %v", err)
	}
}

// superseded reports whether another process has taken the store from this one.
func (l *ledger) superseded(p *process) bool {
	return slices.Contains(l.writers, p) && p != l.writers[len(l.writers)-1]
}

// Restore makes ledger a store.Reader.
func (l *ledger) Restore(uint64, io.Reader) error {
	return errors.New("a snapshot covers an entry that was never in the journal")
}

// Apply makes ledger a store.Reader.
func (l *ledger) Apply(seq uint64, entry []byte) error {
	changes, err := state.DecodeEntry(entry)
	l.seq, l.frozen = seq, nil
	for _, change := range changes {
		switch record := change.Record.(type) {
		case *state.Framework:
			if id := l.state.Framework().ID; id != "" && id != record.ID {
				l.w.fail(Identity, "the framework id %s was replaced with %q", id, record.ID)
			}
		case *state.Deployment:
			l.deployments[record.ID] = true
		case *state.Instance:
			l.enter(l.state.Instance(record.ID), record, change.Remove)
		}
		l.w.runs.follow(l.state, change)
		l.state.Apply(change)
	}
	return err
}

// enter adds an instance's record to the history. No record may give up on a task that lives.
func (l *ledger) enter(old, next *state.Instance, removed bool) {
	for i := 0; old != nil && i < len(old.Tasks); i++ {
		if id := old.Tasks[i].ID; (removed || !holdsAlive(next, id)) && l.w.mesos.lives(id) {
			l.w.fail(Silence, "%s was given up for dead, and lives", id)
		}
	}
	for _, task := range next.Tasks {
		if l.stored[task.ID] == nil {
			l.stored[task.ID] = &storedTask{instance: next}
		}
		if next.Kill != nil {
			// A new leader repeats a drain, of which the one that it has deposed knows nothing.
			stored := l.stored[task.ID]
			stored.signal, stored.drain = next.Kill.Signal, cmp.Or(stored.drain, next.Kill.Signal.Sub(next.Kill.Decided))
		}
	}
	if r := next.Reservation; r != nil && r.Release {
		for _, volume := range r.Volumes {
			l.released[volume] = true
		}
	}
}

// holdsAlive reports whether a record, which may be nil, has this task and does not say that it has ended.
func holdsAlive(i *state.Instance, taskID string) bool {
	task := taskOf(i, taskID)
	return task != nil && !state.Terminal(task.State)
}

func taskOf(i *state.Instance, id string) *state.Task {
	for n := 0; i != nil && n < len(i.Tasks); n++ {
		if i.Tasks[n].ID == id {
			return &i.Tasks[n]
		}
	}
	return nil
}

func instanceOf(taskID string) string {
	ref, _ := spec.ParseTaskID(taskID)
	return ref.Instance
}

// compare holds a process's records to the journal's, if both stand at the same entry.
func (l *ledger) compare(p *process, seq uint64, view *state.View) {
	if seq != l.seq {
		return
	}
	var held, stored bytes.Buffer
	if l.w.noError(errors.Join(view.WriteSnapshot(&held), l.state.WriteSnapshot(&stored))) && !bytes.Equal(held.Bytes(), stored.Bytes()) {
		l.w.fail(Durability, "the records of %s differ from the journal's at entry %d", p, seq)
	}
	l.w.tally["compared with the journal"]++
}

func (l *ledger) published(p *process, batch commit.Batch, seq uint64) {
	if seq > l.seq || batch.View.Group(spec.Root).Version > l.state.Group(spec.Root).Version {
		l.w.fail(Durability, "%s showed records that are not in the journal", p)
	}
	for i := range batch.Steps {
		if step := &batch.Steps[i]; step.Ended != nil && l.confirmed[p] < l.failedOver[p] && errors.Is(step.Ended, mesosclient.ErrFailedOver) {
			l.w.fail(Subscribing, "%s went on after a failover without testing its term", p)
		}
	}
	if l.w.chance(0.002) {
		l.compare(p, seq, batch.View)
	}
}

func (l *ledger) unsubscribed(p *process, cause error) {
	if errors.Is(cause, mesosclient.ErrFailedOver) {
		l.w.note("failed over", p.String())
		l.failedOver[p] = l.moment()
	}
}

// replied holds an answer to the journal. Even a refusal must come from a term that outlasted the request.
func (l *ledger) replied(p *process, asked uint64, command scheduler.Command, reply *scheduler.Reply) {
	if l.confirmed[p] < asked {
		l.w.fail(Durability, "%s answered a %T with no write since it was asked", p, command)
	}
	deploy, ok := command.(scheduler.Deploy)
	if !ok || reply.Err != nil || deploy.DryRun || len(reply.Deployment.Groups) == 0 { // One without groups has changed nothing.
		return
	}
	l.w.tally["accepted deployment"]++
	if !l.deployments[reply.Deployment.ID] {
		l.w.fail(Durability, "%s acknowledged deployment %s, which is not in the journal", p, reply.Deployment.ID)
	}
	if l.state.Deployment(reply.Deployment.ID) == nil {
		return
	}
	for _, change := range reply.Deployment.Runs {
		at := slices.IndexFunc(deploy.Put, func(run *spec.Run) bool { return run.ID == change.ID })
		stored, latest := l.state.RunAt(change.ID, change.After), l.state.Run(change.ID)
		// A deletion in the same write takes the definitions with it.
		if deleted := stored == nil && (latest == nil || latest.Version > change.After); at >= 0 && !deleted &&
			(stored == nil || spec.Compare(stored, deploy.Put[at].KeepServicePorts(stored)) != spec.Same) {
			l.w.fail(Durability, "%s is not stored as it was put", change.ID)
		}
	}
}
