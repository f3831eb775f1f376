package rest

import (
	"iter"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// List answers with a list that grows with the cluster, within the request's
// memory. head and tail are the JSON around its elements.
func List[R, T any](r *Request, head, tail string, records iter.Seq[R], convert func(R) T) (*Response, error) {
	buf := []byte(head)
	for record := range records {
		before := len(buf)
		if before > len(head) {
			buf = append(buf, ',')
		}
		buf = marathon.AppendJSON(buf, new(convert(record)))
		if err := r.Memory.Grow(len(buf) - before); err != nil {
			return nil, err
		}
		if r.Ctx.Err() != nil {
			return nil, Unavailable("Timed out writing the list.")
		}
	}
	return OKBody(RawBody(append(buf, tail...)))
}
