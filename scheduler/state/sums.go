package state

import "github.com/tidwall/btree"

// sums has a sum for each id. One that no copy has seen yet is changed in place, which spares a
// batch of launches most of its writes to the tree. The others never change.
type sums[T comparable] struct {
	byID *btree.Map[string, *sum[T]]
	// owner is nil, or marks the sums that were made since the last copy.
	owner *owner
}

type sum[T comparable] struct {
	value T
	owner *owner
}

// owner has a size, so that no two have the same address.
type owner struct{ _ byte }

func newSums[T comparable]() sums[T] { return sums[T]{byID: btree.NewMap[string, *sum[T]](degree)} }

func (s *sums[T]) copy() sums[T] {
	s.owner = nil
	return sums[T]{byID: s.byID.Copy()}
}

// get returns nil for an id whose sum is zero.
func (s *sums[T]) get(id string) *T {
	if found, ok := s.byID.Get(id); ok {
		return &found.value
	}
	return nil
}

// change returns the new sum.
func (s *sums[T]) change(id string, change func(T) T) T {
	if s.owner == nil {
		s.owner = new(owner)
	}
	var zero, next T
	found, ok := s.byID.Get(id)
	if ok {
		next = found.value
	}
	switch next = change(next); {
	case next == zero:
		s.byID.Delete(id)
	case ok && found.owner == s.owner:
		found.value = next
	default:
		s.byID.Set(id, &sum[T]{next, s.owner})
	}
	return next
}
