package scheduler

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ErrNoFrameworkID is the refusal to start with tasks on record and no framework
// id: subscribing would get a new one, and every task would be launched twice.
var ErrNoFrameworkID = errors.New("the store has instances but no framework id")

// Core is the scheduler. It belongs to one goroutine.
type Core struct {
	config Config
	state  *state.State
	// mem, and the memory of each service and member, is what a new leader does
	// without. All other fields are indexes that follow from those and the records.
	mem coreMemory

	services    map[string]*service
	members     map[string]*member // by instance id
	agents      map[string]*agent
	deployments map[string]*deployment // in progress
	history     history
	ports       servicePorts
	// volumes has the apps that name each exclusive external volume.
	volumes map[string]map[string]bool
	// tokens counts the unclaimed ones of each app.
	tokens map[string]int

	watched     []*member // those with a due time
	alarmed     map[string]*service
	tombstones  map[string]*member // idle or lost, with a reservation to release
	queue       *btree.BTreeG[*service]
	wanted      map[string]int // services and tombstones that need offers, by role
	alive       int            // members that are not idle
	unconfirmed int
	held        map[string]bool // services with unconfirmed members

	outlook outlookSource

	// The rest lasts for one step.
	frame Frame
	dirty []*service
	asks  []ask
	// budget is how many more instances may be placed.
	budget int
}

// New returns a core that continues from st, of which it takes ownership.
func New(config Config, st *state.State) (*Core, error) {
	c, err := load(config, st)
	if err != nil {
		return nil, err
	}
	for _, s := range c.services {
		s.Untrimmed = s.daemon()
	}
	return c, nil
}

func load(config Config, st *state.State) (*Core, error) {
	if st.Framework().ID == "" {
		for instance := range st.AllInstances() {
			if !instance.Idle() {
				return nil, ErrNoFrameworkID
			}
		}
	}
	c := &Core{
		config:      config,
		state:       st,
		mem:         newCoreMemory(),
		services:    map[string]*service{},
		members:     make(map[string]*member, st.NumInstances()),
		agents:      map[string]*agent{},
		deployments: map[string]*deployment{},
		history:     history{pins: map[pin]int{}},
		ports:       servicePorts{users: map[int]int{}, lowest: max(1, config.MinServicePort), floor: max(1, config.MinServicePort)},
		tokens:      map[string]int{},
		volumes:     map[string]map[string]bool{},
		alarmed:     map[string]*service{},
		tombstones:  map[string]*member{},
		queue:       btree.NewBTreeGOptions(queuedBefore, btree.Options{NoLocks: true}),
		wanted:      map[string]int{},
		held:        map[string]bool{},
	}
	return c, c.index()
}

// Step handles one input.
func (c *Core) Step(in Input) Frame {
	c.mem.Now = max(c.mem.Now, in.At)
	in.Message.handle(c)
	c.settleAll()
	c.flushAsks()
	c.steerOffers()

	f := &c.frame
	frame := Frame{
		Changes: carve(&f.Changes), Calls: carve(&f.Calls), Events: carve(&f.Events),
		Reply: f.Reply, Notices: f.Notices, Refusals: f.Refusals, Fatal: f.Fatal,
	}
	f.Reply, f.Notices, f.Refusals, f.Fatal = nil, nil, nil, nil
	return frame
}

// carve hands out what has been appended and keeps the spare capacity, so that
// many small frames share one allocation.
func carve[T any](buffer *[]T) []T {
	const block, reserve = 128, 4
	n := len(*buffer)
	if n == 0 {
		return nil
	}
	taken := (*buffer)[:n:n]
	if *buffer = (*buffer)[n:]; cap(*buffer) < reserve || n > block {
		*buffer = make([]T, 0, block)
	}
	return taken
}

// push doubles a full slice. Append adds a quarter, which copies a large frame five times over.
func push[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = slices.Grow(items, len(items))
	}
	return append(items, item)
}

// View returns the records as they are now. It takes constant time, but the next
// writes copy what they touch, so ask once for a batch of steps.
func (c *Core) View() *state.View { return c.state.Freeze() }

func (c *Core) put(record state.Record)    { c.change(state.Change{Record: record}) }
func (c *Core) remove(record state.Record) { c.change(state.Change{Record: record, Remove: true}) }

func (c *Core) change(change state.Change) {
	c.state.Apply(change)
	c.frame.Changes = push(c.frame.Changes, change)
}

func (c *Core) send(call mesosclient.Call) { c.frame.Calls = append(c.frame.Calls, call) }

func (c *Core) emit(event Event) {
	event.At = c.mem.Now
	c.frame.Events = push(c.frame.Events, event)
}

func (c *Core) notice(kind NoticeKind, subject, host, text string) {
	c.frame.Notices = append(c.frame.Notices, Notice{kind, subject, host, text})
}

func (c *Core) reply(reply Reply) { c.frame.Reply = &reply }

// newUUID returns a time-based UUID. Its clock never repeats within a term, and
// the seed sets terms apart.
func (c *Core) newUUID() (id [16]byte) {
	const ticksPerMilli, ticksBefore1970 = 10_000, 122_192_928_000_000_000
	c.mem.Clock = max(c.mem.Clock+1, uint64(c.mem.Now)*ticksPerMilli+ticksBefore1970)
	binary.BigEndian.PutUint32(id[0:], uint32(c.mem.Clock))
	binary.BigEndian.PutUint16(id[4:], uint16(c.mem.Clock>>32))
	binary.BigEndian.PutUint16(id[6:], uint16(c.mem.Clock>>48)&0x0fff|0x1000)
	binary.BigEndian.PutUint64(id[8:], c.config.Seed)
	id[8] = id[8]&0x3f | 0x80
	return id
}

func (Tick) handle(c *Core) {
	c.watchMembers()
	for _, s := range due(c.alarmed, func(s *service) bool { return s.Alarm <= c.mem.Now }) {
		c.touch(s)
	}
	if !c.mem.Subscribed {
		return
	}
	c.watchSafeMode()
	c.attendAll()
	c.reconcilePeriodically()
	c.watchUnknown()
	c.watchWindows()
}

// due returns the values that pass the test, in key order.
func due[V any](table map[string]V, test func(V) bool) []V {
	var keys []string
	for key, value := range table {
		if test(value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	values := make([]V, len(keys))
	for i, key := range keys {
		values[i] = table[key]
	}
	return values
}

func sortedKeys[K cmp.Ordered, V any](table map[K]V) []K { return slices.Sorted(maps.Keys(table)) }

// earliest returns the earlier of two times, where 0 is never.
func earliest(a, b state.Time) state.Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
