package placement

import "container/heap"

// A ring hands out items lowest rank first without ranking them all: it goes round once,
// returning items of rank 0 as it meets them and setting the others aside. A pass begins
// where the last one stopped, which spreads small runs over the offers of a round.
type ring[T any] struct {
	items   []T
	cursor  int
	unseen  int // items this pass has yet to meet
	waiting waiting[T]
	serial  int
}

// again is the rank of an item that is to be handed out before all others.
const again = -1

func (r *ring[T]) begin() {
	r.unseen, r.waiting = len(r.items), r.waiting[:0]
}

// next removes an item from the pass; put returns it.
func (r *ring[T]) next(rank func(T) int) (item T, ok bool) {
	for r.unseen > 0 && (len(r.waiting) == 0 || r.waiting[0].rank != again) {
		item = r.items[r.cursor]
		r.unseen--
		if r.cursor++; r.cursor == len(r.items) {
			r.cursor = 0
		}
		n := rank(item)
		if n == 0 {
			return item, true
		}
		r.put(item, n)
	}
	last := len(r.waiting) - 1
	if last < 0 {
		return item, false
	}
	item = r.waiting[0].item
	r.waiting[0], r.waiting = r.waiting[last], r.waiting[:last]
	if last > 1 {
		heap.Fix(&r.waiting, 0)
	}
	return item, true
}

// put queues an item behind those of the same rank.
func (r *ring[T]) put(item T, rank int) {
	r.serial++
	r.waiting = append(r.waiting, ranked[T]{item: item, rank: rank, serial: r.serial})
	heap.Fix(&r.waiting, len(r.waiting)-1)
}

// remaining is the number of items still in the pass.
func (r *ring[T]) remaining() int { return r.unseen + len(r.waiting) }

// stepBack makes the next pass begin with the item that was met last.
func (r *ring[T]) stepBack() { r.cursor = (r.cursor + len(r.items) - 1) % len(r.items) }

type ranked[T any] struct {
	item         T
	rank, serial int
}

// waiting is a heap. The ring resizes it itself and calls heap.Fix, because
// heap.Push and heap.Pop allocate for each element.
type waiting[T any] []ranked[T]

func (w *waiting[T]) Len() int      { return len(*w) }
func (w *waiting[T]) Swap(i, j int) { (*w)[i], (*w)[j] = (*w)[j], (*w)[i] }
func (w *waiting[T]) Less(i, j int) bool {
	a, b := &(*w)[i], &(*w)[j]
	return a.rank < b.rank || a.rank == b.rank && a.serial < b.serial
}

func (w *waiting[T]) Push(x any) { *w = append(*w, x.(ranked[T])) }

func (w *waiting[T]) Pop() any {
	last := (*w)[len(*w)-1]
	*w = (*w)[:len(*w)-1]
	return last
}
