package probe

import "container/heap"

// indexedHeap is a heap whose items know their positions, so that any can be moved or removed.
type indexedHeap[T any] struct {
	items []T
	less  func(a, b T) bool
	// position is where an item keeps its index plus 1, or 0 while it is outside.
	position func(T) *int
}

func (h *indexedHeap[T]) first() T { return h.items[0] }

// set puts an item in its place if it belongs in the heap, and otherwise takes it out.
func (h *indexedHeap[T]) set(item T, belongs bool) {
	switch position := *h.position(item); {
	case belongs && position == 0:
		heap.Push(h, item)
	case belongs:
		heap.Fix(h, position-1)
	case position > 0:
		heap.Remove(h, position-1)
	}
}

func (h *indexedHeap[T]) Len() int           { return len(h.items) }
func (h *indexedHeap[T]) Less(i, j int) bool { return h.less(h.items[i], h.items[j]) }

func (h *indexedHeap[T]) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	*h.position(h.items[i]), *h.position(h.items[j]) = i+1, j+1
}

func (h *indexedHeap[T]) Push(x any) {
	h.items = append(h.items, x.(T))
	*h.position(x.(T)) = len(h.items)
}

func (h *indexedHeap[T]) Pop() any {
	var none T
	last := len(h.items) - 1
	item := h.items[last]
	h.items[last], h.items, *h.position(item) = none, h.items[:last], 0
	return item
}
