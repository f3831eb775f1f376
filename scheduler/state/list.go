package state

import (
	"iter"
	"sort"

	"github.com/tidwall/btree"
)

// List is a sequence in which any position is reached without passing the others.
type List[T any] struct {
	Len int
	At  func(i int) T
}

// ListOf returns a slice as a List.
func ListOf[T any](items []T) List[T] { return List[T]{len(items), func(i int) T { return items[i] }} }

// All returns the elements in order.
func (l List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := 0; i < l.Len && yield(l.At(i)); i++ {
		}
	}
}

// between lists the records of a sorted table whose keys are from low up to, and without, high.
func between[T any](length int, at func(int) (string, T), low, high string) List[T] {
	position := func(bound string) int {
		return sort.Search(length, func(i int) bool {
			key, _ := at(i)
			return key >= bound
		})
	}
	start := position(low)
	return List[T]{position(high) - start, func(i int) T {
		_, record := at(start + i)
		return record
	}}
}

// prefixed lists the records whose keys start with a prefix. Keys are ASCII.
func prefixed[T any](table *btree.Map[string, T], prefix string) List[T] {
	return between(table.Len(), func(i int) (string, T) {
		key, record, _ := table.GetAt(i)
		return key, record
	}, prefix, prefix+"\xff")
}
