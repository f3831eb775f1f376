package dns

import (
	"math/rand/v2"
	"strings"

	"github.com/miekg/dns"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// maxDatagram is the most that is sent over UDP, whatever a client offers to take.
	maxDatagram = 8192
	// leastRecord is the size of the smallest record, an A whose name is compressed.
	leastRecord = 16
)

// Answer returns the reply to a query, cut to what its transport can carry.
func (s *Server) Answer(query *dns.Msg, overTCP bool) *dns.Msg {
	reply, size, edns := new(dns.Msg).SetReply(query), dns.MinMsgSize, query.IsEdns0()
	if overTCP {
		size = dns.MaxMsgSize
	} else if edns != nil {
		size = min(max(size, int(edns.UDPSize())), maxDatagram)
	}
	switch view := s.view.Load(); {
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case edns != nil && edns.Version() != 0:
		reply.Rcode = dns.RcodeBadVers
	default:
		s.fill(reply, view, size/leastRecord)
	}
	if edns != nil {
		reply.SetEdns0(maxDatagram, false)
	}
	// A client can ask for the addresses of SRV targets itself, so their loss is no reason to repeat the query over TCP.
	answers := len(reply.Answer)
	reply.Truncate(size)
	reply.Truncated = len(reply.Answer) < answers && !overTCP
	return reply
}

// fill answers the reply's question with at most limit records.
func (s *Server) fill(reply *dns.Msg, view *state.View, limit int) {
	question := reply.Question[0]
	name, zone := s.split(strings.ToLower(question.Name))
	switch {
	case zone == "" || question.Qclass != dns.ClassINET || question.Qtype == dns.TypeAXFR || question.Qtype == dns.TypeIXFR:
		reply.Rcode = dns.RcodeRefused
		return
	case view == nil:
		reply.Rcode = dns.RcodeServerFailure
		return
	}
	found, exists := s.find(view, name, zone)
	switch question.Qtype {
	case dns.TypeA, dns.TypeANY:
		reply.Answer = rotated(found.a, limit)
	case dns.TypeAAAA:
		reply.Answer = rotated(found.aaaa, limit)
	case dns.TypeSRV:
		reply.Answer, reply.Extra = withAddresses(rotated(found.endpoints, limit))
	case dns.TypeSOA:
		if name == "" {
			reply.Answer = []dns.RR{s.authority(zone)}
		}
	}
	if len(reply.Answer) == 0 && found.unresolved {
		reply.Rcode = dns.RcodeServerFailure
		return
	}
	if reply.Authoritative = true; len(reply.Answer) == 0 {
		reply.Ns = []dns.RR{s.authority(zone)}
	}
	if !exists {
		reply.Rcode = dns.RcodeNameError
	}
}

// split parts a name from its zone, which is "" if it is neither of ours.
func (s *Server) split(full string) (name, zone string) {
	for _, zone := range [...]string{s.agentZone, s.zone} {
		if rest, ok := strings.CutSuffix(full, zone); ok && (rest == "" || rest[len(rest)-1] == '.') {
			return strings.TrimSuffix(rest, "."), zone
		}
	}
	return "", ""
}

// authority tells a resolver how long it may remember that there is no answer.
func (s *Server) authority(zone string) dns.RR {
	return &dns.SOA{Hdr: s.header(zone, dns.TypeSOA), Ns: zone, Mbox: zone, Serial: 1, Refresh: s.ttl, Retry: s.ttl, Expire: s.ttl, Minttl: s.ttl}
}

func (s *Server) header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: s.ttl}
}

// rotated starts at a random item, so that clients which take the first are spread over all.
func rotated[T any](items []T, limit int) []T {
	if len(items) == 0 {
		return nil
	}
	some, start := make([]T, min(len(items), limit)), rand.IntN(len(items))
	copy(some[copy(some, items[start:]):], items)
	return some
}

func withAddresses(endpoints []endpoint) (answer, extra []dns.RR) {
	answer, extra = make([]dns.RR, len(endpoints)), make([]dns.RR, 0, len(endpoints)+1) // with room for EDNS
	for n, e := range endpoints {
		answer[n] = e.record
		// The endpoints of one instance are neighbours.
		if n == 0 || e.target != endpoints[n-1].target && e.target != endpoints[0].target {
			extra = append(append(extra, e.target.a...), e.target.aaaa...)
		}
	}
	return answer, extra
}
