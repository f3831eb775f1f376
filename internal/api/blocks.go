package api

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// A block of a listing ends after one app in blockApps, chosen by its id, and
	// after any app with blockInstances. A change therefore moves no distant boundary.
	blockApps      = 32
	blockInstances = 32
	// The tasks of an app with splitInstances get blocks of their own, which end likewise.
	splitInstances = 256
	blockTasks     = 64
)

var boundarySeed = maphash.MakeSeed()

func endsBlock(id string, oneIn uint64) bool { return maphash.String(boundarySeed, id)%oneIn == 0 }

// stamp differs whenever something about an app, or about one of its tasks, does.
type stamp struct {
	run      *spec.Run
	service  *state.Service
	counts   *state.Counts
	instance *state.Instance
}

// block holds the elements of neighbouring apps, of one split app, or of neighbouring tasks of that.
type block struct {
	stamps []stamp
	// pieces is empty if there are no elements.
	pieces []*piece
	// parts are the blocks of a split app's tasks.
	parts map[string]*block
}

// assembly makes a body out of blocks, taking those of the last one that are unchanged.
type assembly struct {
	query
	view *state.View
	// old and blocks are keyed by the id of the first app or instance.
	old, blocks map[string]*block
	pieces      []*piece
}

var (
	noBlock    = &block{}
	closeTasks = literal(render.CloseTasks)
	comma      = literal(",")
	scratches  = sync.Pool{New: func() any { return new([]byte) }}
)

func (a *assembly) body(apps iter.Seq[*spec.Run]) *body {
	a.blocks = make(map[string]*block, len(a.old))
	var stamps []stamp
	for app := range apps {
		s := stamp{run: app, service: a.view.Service(app.ID), counts: a.view.Counts(app.ID)}
		if a.tasks != nil && s.counts.Records >= splitInstances {
			stamps = a.flush(stamps, a.appendApp)
			a.add(app.ID, []stamp{s}, func(old *block) *block { return a.split(app, old.parts) })
		} else if stamps = append(stamps, s); s.counts.Records >= blockInstances || endsBlock(app.ID, blockApps) {
			stamps = a.flush(stamps, a.appendApp)
		}
	}
	a.flush(stamps, a.appendApp)
	return newBody(slices.Concat([]*piece{literal(a.head)}, a.pieces, []*piece{literal(a.tail)})...)
}

func (a *assembly) appendApp(buf []byte, s stamp) []byte {
	if a.app != nil {
		buf = a.app(render.Comma(buf), a.view, s.run)
	}
	switch {
	case a.tasks == nil:
		return buf
	case a.app == nil:
		return a.tasks(a.view, s.run).AppendAll(buf, s.run.ID)
	default:
		return append(a.tasks(a.view, s.run).AppendAll(render.OpenTasks(buf), s.run.ID), render.CloseTasks...)
	}
}

// split returns what appendApp would write, in many pieces.
func (a *assembly) split(app *spec.Run, old map[string]*block) *block {
	tasks, w := assembly{old: old, blocks: make(map[string]*block, len(old))}, a.tasks(a.view, app)
	appendTask := func(buf []byte, s stamp) []byte { return w.AppendKept(buf, s.instance) }
	var stamps []stamp
	for instance := range a.view.Instances(app.ID) {
		if stamps = append(stamps, stamp{run: app, instance: instance}); endsBlock(instance.ID, blockTasks) {
			stamps = tasks.flush(stamps, appendTask)
		}
	}
	tasks.flush(stamps, appendTask)
	if a.app != nil {
		head := &piece{plain: render.OpenTasks(a.app(nil, a.view, app))}
		tasks.pieces = slices.Concat([]*piece{head}, tasks.pieces, []*piece{closeTasks})
	}
	return &block{pieces: tasks.pieces, parts: tasks.blocks}
}

// flush adds the block for some stamps, and returns their slice emptied.
func (a *assembly) flush(stamps []stamp, write func([]byte, stamp) []byte) []stamp {
	if len(stamps) == 0 {
		return stamps
	}
	id := stamps[0].run.ID
	if instance := stamps[0].instance; instance != nil {
		id = instance.ID
	}
	a.add(id, stamps, func(*block) *block {
		scratch := scratches.Get().(*[]byte)
		defer scratches.Put(scratch)
		*scratch = (*scratch)[:0]
		for _, s := range stamps {
			*scratch = write(*scratch, s)
		}
		if len(*scratch) == 0 {
			return &block{}
		}
		return &block{pieces: []*piece{{plain: bytes.Clone(*scratch)}}}
	})
	return stamps[:0]
}

// add takes the old block under an id, or if its stamps differ the one that remake returns.
func (a *assembly) add(id string, stamps []stamp, remake func(old *block) *block) {
	b := cmp.Or(a.old[id], noBlock)
	if !slices.Equal(b.stamps, stamps) {
		b = remake(b)
		b.stamps = slices.Clone(stamps)
	}
	if a.blocks[id] = b; len(a.pieces) > 0 && len(b.pieces) > 0 {
		a.pieces = append(a.pieces, comma)
	}
	a.pieces = append(a.pieces, b.pieces...)
}
