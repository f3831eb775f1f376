package mesostest

import (
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

type faults struct {
	intercept func(*scheduler.Call) Fault
	keepEvent func(*scheduler.Event) bool
}

// Fault is what goes wrong with one call. The zero value is nothing.
type Fault struct {
	// Status, if set, is the answer, and the master never sees the call. With
	// 202 the call is silently lost.
	Status int
	Body   string
	// Hangup closes the connection instead of answering. Unless Status is set
	// too, the master has acted on the call.
	Hangup bool
}

// Intercept shows decide every call that reaches the leader, SUBSCRIBE too, in
// order. It must not change them. Nil ends the interception.
func (c *Cluster) Intercept(decide func(*scheduler.Call) Fault) {
	c.Do(func(*model.Master) { c.faults.intercept = decide })
}

// FilterEvents shows keep every event, and loses those for which it says false.
// It must not change them. Nil ends the filtering.
func (c *Cluster) FilterEvents(keep func(*scheduler.Event) bool) {
	c.Do(func(*model.Master) { c.faults.keepEvent = keep })
}

// DropStreams breaks the connection of every subscription.
func (c *Cluster) DropStreams() {
	c.Do(func(*model.Master) { c.closeWhere(func(k *conn) bool { return k.stream != "" }) })
}

// DropCallConnections breaks every connection that has carried a call.
func (c *Cluster) DropCallConnections() {
	c.Do(func(*model.Master) { c.closeWhere(func(k *conn) bool { return k.called }) })
}

// CorruptStreams puts junk between two records of every subscription.
func (c *Cluster) CorruptStreams(junk []byte) {
	c.Do(func(*model.Master) {
		for _, k := range c.streams {
			k.staged = appendChunk(k.staged, nil, junk)
			c.flush(k)
		}
	})
}

// StallStreams holds back the events of the present subscriptions, heartbeats
// too, until resume is called.
func (c *Cluster) StallStreams() (resume func()) {
	return c.stall(func(k *conn) bool { return k.stream != "" })
}

// StallCalls stops the connections that have carried a call from being read or
// answered, until resume is called.
func (c *Cluster) StallCalls() (resume func()) {
	return c.stall(func(k *conn) bool { return k.called })
}

func (c *Cluster) stall(match func(*conn) bool) (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var stalled []*outbox
	for k := range c.conns {
		if match(k) {
			k.out.stall(true)
			stalled = append(stalled, k.out)
		}
	}
	return func() {
		for _, out := range stalled {
			out.stall(false)
		}
	}
}
