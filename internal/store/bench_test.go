package store

import (
	"fmt"
	"io"
	"testing"
)

// records looks like encoded instances: repeated field names and unique ids.
func records(size int) []byte {
	var data []byte
	ids := noise(size/4 + 16)
	for i := 0; len(data) < size; i++ {
		data = fmt.Appendf(data, `{"app":"/shop/web-%d","instance":"%x","host":"agent-%d","state":"running"}`, i/100, ids[16*i:16*i+16], i%5000)
	}
	return data[:size]
}

type discard struct{}

func (discard) Apply(uint64, []byte) error { return nil }

func (discard) Restore(_ uint64, snapshot io.Reader) error {
	_, err := io.Copy(io.Discard, snapshot)
	return err
}

func BenchmarkAppend(b *testing.B) {
	for _, backend := range backends {
		for _, size := range []int{200, 100 << 10, 50 << 20} {
			b.Run(fmt.Sprintf("%s/%dB", backend.name, size), func(b *testing.B) {
				w, entry, kept := open(b, backend.fresh(b)()), records(size), 0
				b.SetBytes(int64(size))
				for b.Loop() {
					seq, err := w.Append(b.Context(), entry)
					ok(b, err)
					if kept += size; kept > 32<<20 {
						ok(b, w.Snapshot(b.Context(), seq, content(nil)))
						kept = 0
					}
				}
			})
		}
	}
}

// BenchmarkStart times what a member does on a store of a 30 MiB snapshot and 2,000 entries.
func BenchmarkStart(b *testing.B) {
	for _, backend := range backends {
		b.Run(backend.name, func(b *testing.B) {
			s := backend.fresh(b)()
			ok(b, s.Replace(b.Context(), content(records(30<<20)), false))
			term, h := newTerm(b, s), history{seq: 1}
			h.appendSmall(b, open(b, s), 2000)
			for name, after := range map[string]uint64{"cold": 0, "takeover": h.seq - 1} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, err := s.Open(b.Context(), term)
						ok(b, err)
						_, err = s.Read(b.Context(), after, discard{})
						ok(b, err)
					}
				})
			}
		})
	}
}
