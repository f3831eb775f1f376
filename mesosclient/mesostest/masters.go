package mesostest

import (
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// A master is one address of the cluster. Only the leader uses the model.
type master struct {
	listener net.Listener
	addr     *net.TCPAddr
	dead     bool // it keeps its port, and closes every connection at once
	frozen   bool // it accepts connections, and says nothing
}

func (c *Cluster) serve(m *master) {
	for {
		socket, err := m.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Out of descriptors: let some close.
			continue
		}
		c.admit(m, socket)
	}
}

func (c *Cluster) admit(m *master, socket net.Conn) {
	k := &conn{cluster: c, master: m, socket: socket, wire: socket, out: newOutbox()}
	if c.serverTLS != nil {
		k.wire = tls.Server(socket, c.serverTLS)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || m.dead {
		k.close()
		return
	}
	c.conns[k] = struct{}{}
	c.counts.Accepted++
	c.workers.Go(k.read)
	c.workers.Go(k.write)
}

// Addrs gives each master's host:port.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.masters))
	for i, m := range c.masters {
		addrs[i] = m.addr.String()
	}
	return addrs
}

// URLs gives each master's URL, without a path.
func (c *Cluster) URLs() []string {
	scheme := "http://"
	if c.cfg.TLS {
		scheme = "https://"
	}
	urls := c.Addrs()
	for i := range urls {
		urls[i] = scheme + urls[i]
	}
	return urls
}

// URL is that of the first master, which need not be the leader.
func (c *Cluster) URL() string { return c.URLs()[0] }

// Leader is the index of the master that the others redirect to, or -1.
func (c *Cluster) Leader() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range c.masters {
		if m == c.leader {
			return i
		}
	}
	return -1
}

// Failover kills the leader, elects the next master and brings the old one back
// as a standby. With one master it is a restart. Each agent re-registers after
// the time that reregister gives for it; nil means at once.
func (c *Cluster) Failover(reregister func(agentID string) time.Duration) {
	old := max(c.Leader(), 0)
	c.KillLeader(reregister)
	c.Elect((old + 1) % len(c.masters))
	c.Restart(old)
}

// KillLeader kills the leader. Until Elect, the standbys go on redirecting to it.
func (c *Cluster) KillLeader(reregister func(agentID string) time.Duration) {
	c.Do(func(m *model.Master) {
		if c.leader != nil {
			c.leader.dead = true
			c.closeMaster(c.leader)
		}
		m.Failover(reregister)
	})
}

// FreezeLeader stops the leader with its connections open and silent. Until
// Elect, the standbys go on redirecting to it.
func (c *Cluster) FreezeLeader(reregister func(agentID string) time.Duration) {
	c.Do(func(m *model.Master) {
		if c.leader != nil {
			c.leader.frozen = true
		}
		clear(c.streams)
		m.Failover(reregister)
	})
}

// Elect makes master i the leader, restarting it if it is dead or frozen. With
// -1 nobody leads, and masters answer 503. A leader that is still alive when it
// is deposed exits and restarts, as in Mesos.
func (c *Cluster) Elect(i int) {
	c.Do(func(m *model.Master) {
		var next *master
		if i >= 0 {
			next = c.masters[i]
		}
		if old := c.leader; old != nil && old != next && !old.dead && !old.frozen {
			c.closeMaster(old)
			m.Failover(nil)
		}
		if c.leader = next; next != nil {
			c.restart(next)
			m.SetAddress(next.addr.IP.String(), next.addr.Port)
		}
	})
}

// Restart brings back master i if it is dead or frozen.
func (c *Cluster) Restart(i int) { c.Do(func(*model.Master) { c.restart(c.masters[i]) }) }

func (c *Cluster) restart(m *master) {
	if m.frozen {
		c.closeMaster(m)
	}
	m.dead, m.frozen = false, false
}

func (c *Cluster) closeMaster(m *master) { c.closeWhere(func(k *conn) bool { return k.master == m }) }

func (c *Cluster) closeWhere(match func(*conn) bool) {
	for k := range c.conns {
		if match(k) {
			k.close()
		}
	}
}
