package state

import (
	"encoding/binary"
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file reads format 1, in which a field is known by its position. That format
// is closed: later fields and record types do not belong here, and are read as zero.
// The reads in each literal are made from left to right, so their order is the layout.

func decodeFormat1(entry []byte, names map[string]string) (changes []Change, err error) {
	const removeBit = 0x80
	r := format1{buf: entry[1:], names: names}
	for len(r.buf) > 0 {
		offset, head := len(entry)-len(r.buf), r.buf[0]
		r.buf = r.buf[1:]
		change := Change{Remove: head&removeBit != 0}
		if change.Remove {
			change.Record = r.key(head &^ removeBit)
		} else {
			change.Record = r.record(head)
		}
		if change.Record == nil {
			return nil, fmt.Errorf("the record at byte %d has the unknown type %d", offset, head)
		} else if r.err != nil {
			return nil, fmt.Errorf("the %s record at byte %d is unreadable: %w", change.Kind(), offset, r.err)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

type format1 struct {
	buf []byte
	// err is the first failure. Reads after it give zero values.
	err   error
	names map[string]string
}

// The record types of format 1.
const (
	format1Framework = iota + 1
	format1Group
	format1Definition
	format1Service
	format1Instance
	format1Agent
	format1Deployment
	format1Shard
	format1Token
	format1Revocation
)

func (r *format1) key(kind byte) Record {
	switch kind {
	case format1Framework:
		return &Framework{}
	case format1Group:
		return &Group{ID: r.name()}
	case format1Definition:
		d := new(Definition)
		d.ID, d.Version = r.name(), r.version()
		return d
	case format1Service:
		return &Service{ID: r.name()}
	case format1Instance:
		return &Instance{ID: r.text()}
	case format1Agent:
		return &Agent{ID: r.name()}
	case format1Deployment:
		return &Deployment{ID: r.name()}
	case format1Shard:
		return &Shard{Number: r.int()}
	case format1Token:
		return &Token{Generation: r.number()}
	case format1Revocation:
		return &Revocation{Token: Token{Generation: r.number()}}
	default:
		return nil
	}
}

func (r *format1) record(kind byte) Record {
	switch kind {
	case format1Framework:
		return &Framework{ID: r.text(), Name: r.text(), Role: r.text(), User: r.text(), Takeover: r.flag()}
	case format1Group:
		return new(r.group())
	case format1Definition:
		return r.definition()
	case format1Service:
		return &Service{
			ID: r.name(), Spec: r.version(), Target: r.version(), Deployment: r.name(), Action: ActionKind(r.number()), Since: r.time(),
			DelayMillis: int64(r.number()), DelayedUntil: r.time(), LastFailure: format1Optional(r, r.failure),
		}
	case format1Instance:
		return r.instance()
	case format1Agent:
		return &Agent{ID: r.name(), Hostname: r.name(), URL: r.text(), Region: r.name(), Zone: r.name(), Attributes: format1List(r, r.attribute)}
	case format1Deployment:
		return r.deployment()
	case format1Shard:
		return &Shard{Number: r.int(), Member: r.name(), Generation: r.number(), Claimed: r.flag()}
	case format1Token:
		return new(r.token())
	case format1Revocation:
		return &Revocation{Token: r.token(), At: r.time(), Reason: r.text()}
	default:
		return nil
	}
}

func (r *format1) group() Group {
	return Group{ID: r.name(), Version: r.version(), Dependencies: format1List(r, r.name), EnforceRole: r.flag()}
}

func (r *format1) definition() Record {
	key := r.key(format1Definition)
	run, err := spec.DecodeRun(r.take())
	if err != nil {
		r.fail(err)
		return key
	}
	return (*Definition)(run)
}

func (r *format1) failure() Failure {
	return Failure{TaskID: r.text(), AgentID: r.name(), Host: r.name(), Message: r.text(), State: TaskState(r.number()), Version: r.version(), At: r.time()}
}

func (r *format1) instance() *Instance {
	id := r.text()
	i := &Instance{
		ID: id, RunID: r.name(), AgentID: r.name(), Host: r.name(), Role: r.name(), Version: r.version(), Config: r.version(),
		Index: r.int(), Incarnation: r.int(), StagedAt: r.time(), Since: r.time(), Ports: format1List(r, r.int),
		Tasks: format1List(r, func() Task { return r.task(id) }), Probes: format1List(r, r.health), Confirmer: r.name(),
		Readiness: format1Optional(r, r.readiness), Condemned: r.time(),
	}
	r.flags(&i.Evacuating, &i.Inactive, &i.Expunged, &i.Retired)
	i.Kill, i.Reservation = format1Optional(r, r.kill), format1Optional(r, r.reservation)
	if len(i.Tasks) == 0 {
		r.fail(errNoTask)
	}
	return i
}

func (r *format1) task(instanceID string) Task {
	prefix := ""
	if r.flag() {
		prefix = instanceID
	}
	return Task{
		ID: prefix + string(r.take()), State: TaskState(r.number()), StartedAt: r.time(), Message: r.text(), ContainerID: r.text(),
		IPs: format1List(r, r.name), Health: format1Optional(r, r.health), Check: format1Optional(r, r.check),
	}
}

func (r *format1) health() Health {
	return Health{Failures: r.int(), FirstSuccess: r.time(), LastSuccess: r.time(), LastFailure: r.time(), Cause: r.text()}
}

func (r *format1) check() CheckResult {
	return CheckResult{Type: mesos.CheckInfo_Type(r.number()), Value: r.int()}
}

func (r *format1) readiness() Readiness {
	return Readiness{Ready: r.flag(), Status: r.int(), ContentType: r.text(), Body: r.text()}
}

func (r *format1) kill() Kill {
	return Kill{Reason: KillReason(r.number()), Decided: r.time(), Signal: r.time()}
}

func (r *format1) reservation() Reservation {
	v := Reservation{Volumes: format1List(r, r.text)}
	r.flags(&v.Confirmed, &v.Release, &v.ReleaseSent)
	return v
}

func (r *format1) attribute() offers.Attribute {
	return offers.Attribute{Name: r.name(), Text: r.name()}
}

func (r *format1) deployment() *Deployment {
	d := &Deployment{
		ID: r.name(), Version: r.version(), Parent: r.version(), Runs: format1List(r, r.runChange), Groups: format1List(r, r.groupChange),
		Steps: format1List(r, func() []Action { return format1List(r, r.action) }), Step: r.int(), Resumed: r.time(),
	}
	r.flags(&d.Paused, &d.Promoted)
	d.Reverts, d.Outcome, d.Ended, d.Reason, d.Successor = r.text(), Outcome(r.number()), r.time(), r.text(), r.text()
	return d
}

func (r *format1) runChange() RunChange {
	return RunChange{ID: r.name(), Before: r.version(), After: r.version(), Stable: r.version()}
}

func (r *format1) groupChange() GroupChange {
	return GroupChange{ID: r.name(), Before: format1Optional(r, r.group)}
}

func (r *format1) action() Action {
	return Action{Kind: ActionKind(r.number()), RunID: r.name(), Pod: r.flag()}
}

func (r *format1) token() Token {
	return Token{
		Generation: r.number(), Term: r.number(), Shard: r.int(), RunID: r.name(), Stop: r.flag(),
		Issuer: r.name(), Member: r.name(), Issued: r.time(),
	}
}

func (r *format1) fail(err error) {
	if r.err == nil {
		r.err, r.buf = err, nil
	}
}

func (r *format1) number() uint64 {
	value, n := binary.Uvarint(r.buf)
	if n <= 0 {
		r.fail(errShort)
		return 0
	}
	r.buf = r.buf[n:]
	return value
}

func (r *format1) int() int              { return int(r.number()) }
func (r *format1) time() Time            { return Time(r.number()) }
func (r *format1) version() spec.Version { return spec.Version(r.number()) }
func (r *format1) flag() bool            { return r.number()&1 != 0 }
func (r *format1) text() string          { return string(r.take()) }
func (r *format1) name() string          { return intern(r.names, r.take()) }

// flags reads booleans from the bits of one number.
func (r *format1) flags(flags ...*bool) {
	bits := r.number()
	for i, set := range flags {
		*set = bits&(1<<i) != 0
	}
}

// length reads a count of things that each take at least one byte, so a
// damaged count cannot claim more memory than the data's size allows.
func (r *format1) length() int {
	n := r.number()
	if n > uint64(len(r.buf)) {
		r.fail(errShort)
		return 0
	}
	return int(n)
}

func (r *format1) take() (taken []byte) {
	n := r.length()
	taken, r.buf = r.buf[:n], r.buf[n:]
	return taken
}

func format1List[T any](r *format1, read func() T) (items []T) {
	if n := r.length(); n > 0 {
		items = make([]T, n)
	}
	for i := 0; i < len(items) && r.err == nil; i++ {
		items[i] = read()
	}
	return items
}

func format1Optional[T any](r *format1, read func() T) *T {
	if !r.flag() {
		return nil
	}
	return new(read())
}
