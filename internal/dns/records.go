package dns

import (
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"
	"sync"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/miekg/dns"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// answers are the records of one name.
type answers struct {
	a, aaaa   []dns.RR
	endpoints []endpoint
	// unresolved says that an instance is missing because its agent's name has no address.
	unresolved bool
}

// endpoint is an SRV record, with the addresses of its target.
type endpoint struct {
	record dns.RR
	target *answers
}

// service is an app or pod under one of its names. Its records are made when they are first asked for.
type service struct {
	id, name string

	mu     sync.Mutex
	byZone map[string]*records
}

// records are immutable.
type records struct {
	// counts is the view's, which has a new one after any change to an instance.
	counts *state.Counts
	// expires is zero unless some addresses come from the resolver.
	expires    time.Time
	unresolved bool
	byName     map[string]*answers
}

func (v *service) records(s *Server, view *state.View, zone string) *records {
	v.mu.Lock()
	defer v.mu.Unlock()
	r := v.byZone[zone]
	if r != nil && r.counts == view.Counts(v.id) && (r.expires.IsZero() || time.Now().Before(r.expires)) {
		return r
	}
	if v.byZone == nil {
		v.byZone = map[string]*records{}
	}
	v.byZone[zone] = s.write(view, v, zone)
	return v.byZone[zone]
}

// site is where one running instance is reached.
type site struct {
	*state.Instance
	run *spec.Run
	// addresses is empty until the agent's name has been resolved, where that is needed.
	addresses []netip.Addr
	// ports has 0 for one that cannot be reached at those addresses.
	ports   []int
	onAgent bool
}

func locate(run *spec.Run, i *state.Instance, throughAgent bool) site {
	if addresses, ports, own := i.OwnAddresses(run); own && !throughAgent {
		return site{i, run, parseAll(addresses), ports, false}
	}
	addresses := parseAll([]string{i.Host})
	if len(addresses) == 0 && run.HostNetwork() {
		addresses = parseAll(i.Tasks[0].IPs)
	}
	return site{i, run, addresses, i.Ports, true}
}

func parseAll(texts []string) (addresses []netip.Addr) {
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}

// sites has those that drain too, since a client may yet look up a target that it was given.
func (s *Server) sites(view *state.View, id, zone string, r *records) (sites []site) {
	var names []string
	for i := range view.Instances(id) {
		if run := view.RunAt(id, i.Version); i.Listed() && !run.Ext.IsJob && i.Condition() == mesos.TASK_RUNNING {
			at := locate(run, i, zone == s.agentZone)
			if sites = append(sites, at); at.onAgent && len(at.addresses) == 0 {
				names = append(names, i.Host)
			}
		}
	}
	if len(names) == 0 {
		return sites
	}
	var resolved map[string][]netip.Addr
	resolved, r.expires = s.hosts.resolve(names)
	for n := range sites {
		if at := &sites[n]; at.onAgent && len(at.addresses) == 0 {
			at.addresses = resolved[at.Host]
			r.unresolved = r.unresolved || len(at.addresses) == 0
		}
	}
	return sites
}

func (s *Server) write(view *state.View, v *service, zone string) *records {
	r := &records{counts: view.Counts(v.id), byName: map[string]*answers{}}
	at := func(name string) *answers {
		if r.byName[name] == nil {
			r.byName[name] = new(answers)
		}
		return r.byName[name]
	}
	sites := slices.DeleteFunc(s.sites(view, v.id, zone, r), func(at site) bool { return len(at.addresses) == 0 })
	// If none passes, the fault may lie with the checks, and an empty answer would help nobody.
	fit := site.Good
	if !slices.ContainsFunc(sites, fit) {
		fit = site.Serving
	}
	given := map[netip.Addr]bool{}
	for _, site := range sites {
		name := targetLabel(site.ID) + "." + v.name
		target, full := at(name), name+"."+zone
		for _, address := range site.addresses {
			s.add(target, full, address)
			if fit(site) && !given[address] {
				given[address] = true
				s.add(at(v.name), v.name+"."+zone, address)
			}
		}
		if !fit(site) {
			continue
		}
		for p, number := range site.ports[:min(len(site.ports), len(site.run.Ports))] {
			for _, name := range portNames(v.name, site.run.Ports[p], number) {
				record := &dns.SRV{Hdr: s.header(name+"."+zone, dns.TypeSRV), Weight: 1, Port: uint16(number), Target: full}
				at(name).endpoints = append(at(name).endpoints, endpoint{record, target})
			}
		}
	}
	return r
}

func (s *Server) add(to *answers, name string, address netip.Addr) {
	if address.Is4() {
		to.a = append(to.a, &dns.A{Hdr: s.header(name, dns.TypeA), A: address.AsSlice()})
	} else {
		to.aaaa = append(to.aaaa, &dns.AAAA{Hdr: s.header(name, dns.TypeAAAA), AAAA: address.AsSlice()})
	}
}

// targetLabel is the same on every member.
func targetLabel(instanceID string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(instanceID))
	return fmt.Sprintf("task-%016x", hash.Sum64())
}

func portNames(service string, port spec.Port, number int) (names []string) {
	if number == 0 {
		return nil
	}
	for _, protocol := range port.Protocols {
		name := "_" + service + "._" + label(protocol)
		if names = append(names, name); label(port.Name) != "" {
			names = append(names, "_"+label(port.Name)+"."+name)
		}
	}
	return names
}
