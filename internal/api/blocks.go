package api

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/api/marathon"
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

// block holds the elements of neighbouring apps, or of neighbouring tasks of one app.
type block struct {
	stamps []stamp
	piece
}

// assembly makes a body out of blocks, taking those of the last one that are unchanged.
type assembly struct {
	query
	view *state.View
	// old and blocks are keyed by the id of the first app or instance.
	old, blocks map[string]*block
	pieces      []*piece
	// needsComma is set while the list being written has an element.
	needsComma bool
}

var (
	comma     = literal(",")
	scratches = sync.Pool{New: func() any { return new([]byte) }}
)

func (a *assembly) body(apps iter.Seq[*spec.Run]) *body {
	a.pieces, a.blocks = []*piece{literal(a.head)}, make(map[string]*block, len(a.old))
	var stamps []stamp
	for app := range apps {
		counts := a.view.Counts(app.ID)
		if a.tasks != nil && counts.Records >= splitInstances {
			stamps = a.flush(stamps, a.appendApp)
			a.split(app)
			continue
		}
		stamps = append(stamps, stamp{run: app, service: a.view.Service(app.ID), counts: counts})
		if counts.Records >= blockInstances || endsBlock(app.ID, blockApps) {
			stamps = a.flush(stamps, a.appendApp)
		}
	}
	a.flush(stamps, a.appendApp)
	return newBody(append(a.pieces, literal(a.tail))...)
}

func (a *assembly) appendApp(buf []byte, s stamp) []byte {
	if a.app != nil {
		buf = a.app(marathon.Comma(buf), a.view, s.run)
	}
	switch {
	case a.tasks == nil:
		return buf
	case a.app == nil:
		return a.tasks(a.view, s.run).AppendAll(buf, s.run.ID)
	default:
		return append(a.tasks(a.view, s.run).AppendAll(marathon.OpenTasks(buf), s.run.ID), marathon.CloseTasks...)
	}
}

// split adds what appendApp would write, in many blocks.
func (a *assembly) split(app *spec.Run) {
	if a.app != nil {
		a.add(&piece{plain: marathon.OpenTasks(a.app(nil, a.view, app))})
		a.needsComma = false
	}
	w := a.tasks(a.view, app)
	appendTask := func(buf []byte, s stamp) []byte { return w.AppendKept(buf, s.instance) }
	var stamps []stamp
	for instance := range a.view.Instances(app.ID) {
		if stamps = append(stamps, stamp{run: app, instance: instance}); endsBlock(instance.ID, blockTasks) {
			stamps = a.flush(stamps, appendTask)
		}
	}
	a.flush(stamps, appendTask)
	if a.app != nil {
		a.pieces, a.needsComma = append(a.pieces, literal(marathon.CloseTasks)), true
	}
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
	b := a.old[id]
	if b == nil || !slices.Equal(b.stamps, stamps) {
		scratch := scratches.Get().(*[]byte)
		defer scratches.Put(scratch)
		*scratch = (*scratch)[:0]
		for _, s := range stamps {
			*scratch = write(*scratch, s)
		}
		b = &block{stamps: slices.Clone(stamps), piece: piece{plain: bytes.Clone(*scratch)}}
	}
	a.blocks[id] = b
	a.add(&b.piece)
	return stamps[:0]
}

func (a *assembly) add(elements *piece) {
	if len(elements.plain) == 0 {
		return
	}
	if a.needsComma {
		a.pieces = append(a.pieces, comma)
	}
	a.pieces, a.needsComma = append(a.pieces, elements), true
}
