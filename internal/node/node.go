// Package node is one member of an Ekiden group. It always mirrors the store and
// serves the API, and if it is elected it runs one term:
//
//	master -> subscription -> operators -+
//	commands, reports, members, ticks ---+-> decide -> commit -+-> outbox -> master
//	                                                           +-> view, replies, events
//
// A node leads at most once. When Run returns, the process should exit.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/api/events"
	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/internal/probe"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// ErrSteppedDown is what Run returns after StepDown.
var ErrSteppedDown = errors.New("handed over the leadership on request")

var errElected = errors.New("elected")

// linger is how long a leader that has handed over goes on answering. Standbys pass
// writes to it until they hear of its successor, and one that met a closing
// connection could not be repeated, since nobody would know its outcome.
const linger = 500 * time.Millisecond

// The defaults of Config.
const (
	DefaultStoreTimeout    = 10 * time.Second
	DefaultShutdownTimeout = 3 * time.Second
	DefaultSnapshotBytes   = 1 << 20
)

// Config holds a member's parts and settings. Store, Elector and Mesos stay the caller's to close.
type Config struct {
	Store   *store.Store
	Elector election.Elector
	Mesos   *mesosclient.Client
	// MesosTLS says that the masters are reached over TLS.
	MesosTLS bool
	// Listeners are where the API is served. Run closes them.
	Listeners []net.Listener

	// Scheduler gets its Member, Term and Seed from each term. An empty Role stands for the stored one.
	Scheduler scheduler.Config
	// UserIsDefault says that nobody asked for Scheduler.User, so that a stored user comes before it.
	UserIsDefault bool
	// Operators come after the built-in ones, and have passed operator.Check.
	Operators []operator.Operator
	// API gets the node's own events, metrics and series added.
	API api.Config
	// EventBacklog is how far a reader of the event stream may fall behind; 0 is the hub's default.
	EventBacklog int
	// Probe gets its Member, Send and Log from the node.
	Probe probe.Config

	// StoreTimeout limits how long a read waits for the store to name its last entry.
	StoreTimeout time.Duration
	// ShutdownTimeout limits the wait for the last commit, and then for requests in progress.
	ShutdownTimeout time.Duration
	// SnapshotBytes is the least growth of the journal that is worth a snapshot.
	SnapshotBytes int

	// Duties run for as long as the node, leading or not. An error from one stops the node.
	Duties []func(context.Context, *Node) error
	// Recorder, if set, sees all that the core is given and decides.
	Recorder Recorder
	// Clock is the machine's if nil.
	Clock Clock
	Log   *slog.Logger
}

// Recorder follows a term's core. Its methods are called on the core's goroutine,
// so they must be quick, and in Begin and Frame they may read the core.
type Recorder interface {
	Begin(scheduler.Config, *scheduler.Core)
	// Input comes before each step, and Frame after it.
	Input(scheduler.Input)
	Frame(scheduler.Frame)
	// Close is called by the node only if the core panics, and must then save what it has.
	Close()
	// Failed reports, on any goroutine, whether an error keeps the recorder from writing.
	Failed() bool
}

// Node is one member. It implements rest.Backend, and is safe for concurrent use.
type Node struct {
	config    Config
	log       *slog.Logger
	hub       *events.Hub
	metrics   *metrics
	prober    *probe.Prober
	operators []*operator.Runner
	series    series
	master    knownMaster
	shown     *latest[shown]
	roster    *latest[election.Roster]
	keys      *latest[[]string]       // those of the key file
	stop      context.CancelCauseFunc // begins an orderly end; set by Run

	memberKeys memberKeys
}

// New returns a node that does nothing until Run.
func New(config Config) *Node {
	config.Log = cmp.Or(config.Log, slog.Default())
	config.StoreTimeout = cmp.Or(config.StoreTimeout, DefaultStoreTimeout)
	config.ShutdownTimeout = cmp.Or(config.ShutdownTimeout, DefaultShutdownTimeout)
	config.SnapshotBytes = cmp.Or(config.SnapshotBytes, DefaultSnapshotBytes)
	if config.Clock == nil {
		config.Clock = systemClock()
	}
	if config.API.Peers == nil {
		config.API.Peers = new(http.Transport)
	}
	n := &Node{
		config: config,
		log:    config.Log,
		hub:    events.NewHub(config.EventBacklog),
		shown:  newLatest(shown{}),
		keys:   newLatest[[]string](nil),
		roster: newLatest(election.Roster{}),
	}
	n.config.Scheduler.OperatorAttributes = operator.Attributes(config.Operators)
	n.config.Scheduler.OwnOperators = len(config.Operators) > 0
	for _, own := range config.Operators {
		n.operators = append(n.operators, operator.NewRunner(own, n.log))
	}
	n.metrics = newMetrics(n)
	config.Probe.Member, config.Probe.Send, config.Probe.Log = config.API.Member, n.SendReport, n.log
	n.prober = probe.New(config.Probe)
	n.Metrics().MustRegister(n.prober)
	return n
}

// Run serves until ctx ends, and then hands over in good order and returns nil.
// Otherwise it returns why the node cannot go on: election.ErrNotLeader for a lost
// term, ErrSteppedDown, or a refusal from the store, the core or Mesos.
func (n *Node) Run(ctx context.Context) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	n.stop = stop

	// These outlast the term, so that requests in progress can still find the next leader.
	lasting, endDuties := context.WithCancel(context.WithoutCancel(ctx))
	var duties sync.WaitGroup
	defer duties.Wait()
	defer endDuties()
	defer (&http.Client{Transport: n.config.API.Peers}).CloseIdleConnections()
	duties.Go(func() { stop(n.config.Elector.Watch(lasting, n.rosterChanged)) })
	duties.Go(func() { n.sample(lasting) })
	duties.Go(func() { n.watchKeys(lasting) })
	duties.Go(func() { n.prober.Run(lasting, n.Views(lasting)) })
	for _, duty := range n.config.Duties {
		duties.Go(func() {
			if err := duty(lasting, n); err != nil {
				stop(err)
			}
		})
	}
	shutDown := n.serve()
	defer shutDown()

	for _, own := range n.operators {
		if err := own.Load(running); err != nil {
			stop(err)
			break
		}
		duties.Go(func() { own.Follow(lasting) })
	}
	led, err := false, context.Cause(running)
	if err == nil {
		led, err = n.standForElection(running)
		err = cmp.Or(err, context.Cause(running))
	}
	n.shown.update(func(s *shown) { s.stopping = true })
	if led && running.Err() != nil && slices.ContainsFunc(n.Roster().Members, n.isPeer) {
		time.Sleep(min(linger, n.config.ShutdownTimeout))
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

func (n *Node) isPeer(member string) bool { return member != n.config.API.Member }

// standForElection loads the state, stands for election while mirroring, and leads if elected.
// The end of ctx withdraws a standby at once, and asks a leader to finish.
func (n *Node) standForElection(ctx context.Context) (led bool, err error) {
	m, err := n.load(ctx)
	if err != nil {
		return false, err
	}
	standing, withdraw := context.WithCancelCause(context.WithoutCancel(ctx))
	mirroring, endMirror := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer withdraw(nil)
	defer endMirror(nil)
	helpers.Go(func() {
		if err := m.follow(mirroring); !errors.Is(context.Cause(mirroring), errElected) {
			withdraw(err)
		}
	})
	err = n.config.Elector.Lead(standing, func(leading context.Context, won election.Term) error {
		led = true
		endMirror(errElected)
		helpers.Wait()
		helpers.Go(func() { n.limitHandover(ctx, leading, withdraw) })
		return n.lead(leading, ctx.Done(), won, m)
	})
	return led, err
}

// limitHandover cuts the term short if it outlives stopping by the shutdown timeout.
func (n *Node) limitHandover(stopping, leading context.Context, cut context.CancelCauseFunc) {
	select {
	case <-leading.Done():
		return
	case <-stopping.Done():
	}
	select {
	case <-leading.Done():
	case <-time.After(n.config.ShutdownTimeout):
		n.log.Warn("the last commit has not finished; handing over without it")
		cut(context.Cause(stopping))
	}
}

func (n *Node) rosterChanged(roster election.Roster) {
	if roster.Leader != n.Context().LeaderAddress && roster.Leader != "" {
		n.metrics.leaderChanges.Inc()
	}
	n.log.Info("members", "leader", roster.Leader, "members", roster.Members)
	n.memberKeys.follow(roster)
	n.roster.update(func(r *election.Roster) { *r = roster })
	n.shown.update(func(s *shown) { s.cluster.LeaderAddress = roster.Leader })
}
