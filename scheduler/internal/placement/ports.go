package placement

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// ownRanges gives the piece ranges that it may change, starting at a port chosen by the
// seed and wrapping round. Were the lowest free port always taken, a new task would get
// the port of one that has just ended, and with it a load balancer's stale traffic.
func (p *piece) ownRanges(seed string) {
	if p.owned {
		return
	}
	p.owned = true
	skip, at := int(xxhash.Sum64String(seed)%uint64(p.Amount)), 0
	for skip > p.Ranges[at].End-p.Ranges[at].Begin {
		skip -= p.Ranges[at].End - p.Ranges[at].Begin + 1
		at++
	}
	ranges := make([]offers.Range, 0, len(p.Ranges)+1)
	ranges = append(append(ranges, p.Ranges[at:]...), p.Ranges[:at]...)
	if begin := ranges[0].Begin; skip > 0 {
		ranges[0].Begin += skip
		ranges = append(ranges, offers.Range{Begin: begin, End: begin + skip - 1})
	}
	p.Ranges = ranges
}

// rangeOf returns the index of the range that holds the port, or -1.
func (p *piece) rangeOf(port int) int {
	return slices.IndexFunc(p.Ranges, func(r offers.Range) bool { return r.Begin <= port && port <= r.End })
}

// removePort takes a port out of the range at this index. The piece must own its ranges.
func (p *piece) removePort(at, port int) {
	switch r := &p.Ranges[at]; {
	case r.Begin == r.End && at == 0:
		p.Ranges = p.Ranges[1:]
	case r.Begin == r.End:
		p.Ranges = slices.Delete(p.Ranges, at, at+1)
	case port == r.Begin:
		r.Begin++
	case port == r.End:
		r.End--
	default:
		upper := offers.Range{Begin: port + 1, End: r.End}
		r.End = port - 1
		p.Ranges = slices.Insert(p.Ranges, at+1, upper)
	}
}

// takePorts appends the port shares of an instance that is known to fit, and returns its
// host ports. Those of the scheduler's choosing ascend, so that a resident instance
// has the same number for each port at every launch.
func (s *stock) takePorts(shares []launch.Share, q *requirement, a access, seed string) ([]launch.Share, []int) {
	if len(q.run.Ports) == 0 {
		return shares, nil
	}
	for _, port := range q.fixedPorts {
		p := s.holderOf(port, a)
		p.ownRanges(seed)
		shares = append(shares, s.consumePort(p, p.rangeOf(port), port))
	}
	start := len(shares)
	for range int(q.shape.need[offers.Ports]) - len(q.fixedPorts) {
		p := s.first(offers.Ports, a)
		p.ownRanges(seed)
		shares = append(shares, s.consumePort(p, 0, p.Ranges[0].Begin))
	}
	chosen := shares[start:]
	slices.SortFunc(chosen, func(x, y launch.Share) int { return cmp.Compare(x.Amount, y.Amount) })

	ports := make([]int, len(q.run.Ports))
	for i := range ports {
		switch port := &q.run.Ports[i]; {
		case !port.WantsHostPort:
		case port.HostPort != 0:
			ports[i] = port.HostPort
		default:
			ports[i], chosen = int(chosen[0].Amount), chosen[1:]
		}
	}
	return shares, ports
}

func (s *stock) consumePort(p *piece, at, port int) launch.Share {
	p.removePort(at, port)
	share := s.consume(p, 1)
	share.Amount = int64(port)
	return share
}
