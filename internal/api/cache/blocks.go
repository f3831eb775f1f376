package cache

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// A block of a listing ends after one app in blockApps, chosen by its id, and
	// after any app with blockInstances. A change therefore moves no distant boundary.
	blockApps      = 32
	BlockInstances = 32
	// The tasks of an app with splitInstances get blocks of their own, which end likewise.
	SplitInstances = 256
	blockTasks     = 64
)

var boundarySeed = maphash.MakeSeed()

func endsBlock(id string, oneIn uint64) bool { return maphash.String(boundarySeed, id)%oneIn == 0 }

// stamp differs whenever something about an app, or about one of its tasks, does. Its records are
// those that are stored, so that callers who are shown the same of them can share a block.
type stamp struct {
	run      *spec.Run
	service  *state.Service
	counts   *state.Counts
	instance *state.Instance
	masked   bool
}

// block holds the elements of neighbouring apps, of one split app, or of neighbouring tasks of that.
type block struct {
	stamps []stamp
	// pieces is empty if there are no elements.
	pieces []*rest.Piece
	// parts are the blocks of a split app's tasks.
	parts map[string]*block
}

// assembly makes a body out of blocks, taking those of the last one that are unchanged.
type assembly struct {
	Query
	view *state.View
	// old and blocks are keyed by the id of the first app or instance.
	old, blocks map[string]*block
	// others are the blocks of the same query as other callers see it.
	others []map[string]*block
	pieces []*rest.Piece
}

var (
	noBlock    = &block{}
	closeTasks = rest.Literal(render.CloseTasks)
	comma      = rest.Literal(",")
	scratches  = sync.Pool{New: func() any { return new([]byte) }}
)

func (a *assembly) body(apps iter.Seq[*spec.Run]) (*rest.Body, error) {
	a.blocks = make(map[string]*block, len(a.old))
	var stamps []stamp
	for app := range apps {
		if err := a.grow(0); err != nil {
			return nil, err
		}
		s := stamp{run: app, service: a.view.Whole().Service(app.ID), counts: a.view.Counts(app.ID), masked: a.view.Masks(app.ID)}
		if a.Tasks != nil && s.counts.Records >= SplitInstances {
			stamps = a.flush(stamps, a.appendApp)
			a.add(app.ID, []stamp{s}, func(old *block) *block { return a.split(app, old.parts) })
		} else if stamps = append(stamps, s); s.counts.Records >= BlockInstances || endsBlock(app.ID, blockApps) {
			stamps = a.flush(stamps, a.appendApp)
		}
	}
	a.flush(stamps, a.appendApp)
	return rest.NewBody(slices.Concat([]*rest.Piece{rest.Literal(a.Head)}, a.pieces, []*rest.Piece{rest.Literal(a.Tail)})...), a.grow(0)
}

func (a *assembly) appendApp(buf []byte, s stamp) []byte {
	if a.App != nil {
		buf = a.App(render.Comma(buf), a.view, a.view.ShowRun(s.run))
	}
	switch {
	case a.Tasks == nil:
		return buf
	case a.App == nil:
		return a.Tasks(a.view, s.run).AppendAll(buf, s.run.ID)
	default:
		return append(a.Tasks(a.view, s.run).AppendAll(render.OpenTasks(buf), s.run.ID), render.CloseTasks...)
	}
}

// split returns what appendApp would write, in many pieces.
func (a *assembly) split(app *spec.Run, old map[string]*block) *block {
	tasks, w := assembly{Query: a.Query, old: old, blocks: make(map[string]*block, len(old))}, a.Tasks(a.view, app)
	appendTask := func(buf []byte, s stamp) []byte { return w.AppendKept(buf, a.view.ShowInstance(s.instance)) }
	var stamps []stamp
	masked := a.view.Masks(app.ID)
	for instance := range a.view.Whole().Instances(app.ID) {
		if stamps = append(stamps, stamp{run: app, instance: instance, masked: masked}); endsBlock(instance.ID, blockTasks) {
			stamps = tasks.flush(stamps, appendTask)
		}
	}
	tasks.flush(stamps, appendTask)
	if a.App != nil {
		head := rest.NewPiece(render.OpenTasks(a.App(nil, a.view, a.view.ShowRun(app))))
		tasks.pieces = slices.Concat([]*rest.Piece{head}, tasks.pieces, []*rest.Piece{closeTasks})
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
		for i := 0; i < len(stamps) && a.grow(0) == nil; i++ {
			before := len(*scratch)
			*scratch = write(*scratch, stamps[i])
			_ = a.grow(len(*scratch) - before) // the next call reports it again
		}
		if len(*scratch) == 0 || a.grow(0) != nil {
			return &block{}
		}
		return &block{pieces: []*rest.Piece{rest.NewPiece(bytes.Clone(*scratch))}}
	})
	return stamps[:0]
}

// add takes an old block under an id, or if the stamps of each differ the one that remake returns.
func (a *assembly) add(id string, stamps []stamp, remake func(old *block) *block) {
	b := cmp.Or(a.old[id], noBlock)
	for i := 0; i < len(a.others) && !slices.Equal(b.stamps, stamps); i++ {
		if other := a.others[i][id]; other != nil && (b == noBlock || slices.Equal(other.stamps, stamps)) {
			b = other
		}
	}
	if !slices.Equal(b.stamps, stamps) {
		b = remake(b)
		b.stamps = slices.Clone(stamps)
	}
	if a.blocks[id] = b; len(a.pieces) > 0 && len(b.pieces) > 0 {
		a.pieces = append(a.pieces, comma)
	}
	a.pieces = append(a.pieces, b.pieces...)
}
