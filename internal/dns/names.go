package dns

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const maxLabel = 63

// label makes one label of a text, as Mesos-DNS does.
func label(text string) string {
	kept := strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case r == '.', r == '_', r == '-':
			return '-'
		}
		return -1
	}, strings.ToLower(text))
	kept = strings.TrimLeft(kept, "-")
	return strings.TrimRight(kept[:min(len(kept), maxLabel)], "-")
}

// labels is label for each part of a text with dots.
func labels(text string) string {
	var parts []string
	for part := range strings.SplitSeq(text, ".") {
		if part = label(part); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ".")
}

// namesOf returns web-shop and web.shop for /shop/web.
func namesOf(id string) [2]string {
	segments := strings.Split(id[1:], "/")
	slices.Reverse(segments)
	dotted := strings.Join(segments, ".")
	return [2]string{label(dotted), labels(dotted)}
}

// outranks says which of two ids gets a name that both have. Sharing it would send one team's
// clients to another's app, so it goes to the id whose group accounts for more of the name.
func outranks(id, other string) bool {
	bySegmentLength := func(a, b string) int { return len(a) - len(b) }
	if order := slices.CompareFunc(strings.Split(id, "/"), strings.Split(other, "/"), bySegmentLength); order != 0 {
		return order > 0
	}
	return id < other
}

// directory finds the service behind a name.
type directory struct {
	mu sync.RWMutex
	// version is the root group's, which every change to a definition raises.
	version spec.Version
	// byName has nil for a name that only leads to others, such as a group's.
	byName map[string]*service
}

func (d *directory) of(view *state.View) map[string]*service {
	version := view.Group(spec.Root).Version
	d.mu.RLock()
	byName, current := d.byName, d.version == version
	d.mu.RUnlock()
	if current {
		return byName
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.version != version {
		d.version, d.byName = version, list(view, d.byName)
	}
	return d.byName
}

// list takes over what it can from the former list, with the records made for it.
func list(view *state.View, former map[string]*service) map[string]*service {
	byName := make(map[string]*service, len(former))
	for record := range view.Services(spec.Root) {
		// One that is deleted is listed for as long as it is meant to run.
		if run := view.RunAt(record.ID, cmp.Or(record.Target, record.Spec)); run == nil || spec.IsOneOff(run.ID) {
			continue
		}
		for _, name := range namesOf(record.ID) {
			if holder := byName[name]; holder != nil && !outranks(record.ID, holder.id) {
				continue
			}
			if byName[name] = former[name]; byName[name] == nil || byName[name].id != record.ID {
				byName[name] = &service{id: record.ID, name: name}
			}
			for _, above, more := strings.Cut(name, "."); more; _, above, more = strings.Cut(above, ".") {
				if _, listed := byName[above]; !listed {
					byName[above] = nil
				}
			}
		}
	}
	return byName
}

// find returns the records of a name within a zone, and whether there is such a name.
//
//	web-shop                the instances' addresses
//	task-3f….web-shop       those of one instance, which is what an SRV record points to
//	_web-shop._tcp          each port with that protocol
//	_http._web-shop._tcp    the port of that name
func (s *Server) find(view *state.View, name, zone string) (found answers, exists bool) {
	services := s.directory.of(view)
	if name == "" || name == "_tcp" || name == "_udp" {
		return answers{}, true
	}
	owner, isTarget := name, false
	if strings.HasSuffix(name, "._tcp") || strings.HasSuffix(name, "._udp") {
		owner = name[:len(name)-len("._tcp")]
		owner = owner[strings.LastIndexByte(owner, '_')+1:]
	} else if _, listed := services[name]; !listed {
		_, owner, isTarget = strings.Cut(name, ".")
	}
	service, listed := services[owner]
	if service == nil {
		return answers{}, listed && !isTarget
	}
	records := service.records(s, view, zone)
	if own := records.byName[name]; own != nil {
		found = *own
	}
	found.unresolved = records.unresolved
	// A port's name is not denied just because no instance is up.
	return found, records.byName[name] != nil || !isTarget
}
