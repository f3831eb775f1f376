package rest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Orders are the ways to sort a list, by the name that the parameter sort gives.
type Orders[R any] map[string]Order[R]

// Order sorts a list. Records that tie keep their places, so that pages do not overlap.
type Order[R any] func(records state.List[R], descending bool) state.List[R]

// By is the order of a key, which is worked out once for each record.
func By[R any, K cmp.Ordered](key func(R) K) Order[R] {
	type ranked struct {
		key   K
		place int
	}
	return func(records state.List[R], descending bool) state.List[R] {
		ranks := make([]ranked, 0, records.Len)
		for record := range records.All() {
			ranks = append(ranks, ranked{key(record), len(ranks)})
		}
		slices.SortFunc(ranks, func(a, b ranked) int {
			if descending {
				a.key, b.key = b.key, a.key
			}
			return cmp.Or(cmp.Compare(a.key, b.key), a.place-b.place)
		})
		return state.List[R]{Len: len(ranks), At: func(i int) R { return records.At(ranks[i].place) }}
	}
}

// rankBytes is the most that sorting holds for one record.
const rankBytes = 24

// Sort returns the records in the order that the request asks for, or else as they are.
func (o Orders[R]) Sort(r *Request, records state.List[R]) (state.List[R], error) {
	asked := r.Query.Get("sort")
	if asked == "" {
		return records, nil
	}
	name, descending := strings.CutPrefix(asked, "-")
	if o[name] == nil {
		return records, Refuse(http.StatusBadRequest, "The parameter sort must be one of %s, with a minus before it to descend.", strings.Join(slices.Sorted(maps.Keys(o)), ", "))
	}
	if err := r.Memory.Grow(rankBytes * records.Len); err != nil {
		return records, err
	}
	return o[name](records, descending), nil
}

// Sorted is Paged for a list that can be sorted.
func Sorted[R, T any](r *Request, orders Orders[R], records state.List[R], convert func(R) T) (*Response, error) {
	records, err := orders.Sort(r, records)
	if err != nil {
		return nil, err
	}
	return Paged(r, records, convert)
}
