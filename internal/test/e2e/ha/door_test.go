package ha

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

const doorHost = "127.0.0.2"

// door stands at the address that a member gives the others. It fails their connections
// as a firewall would, and leaves alone those that the member makes.
type door struct {
	listener net.Listener
	running  sync.WaitGroup

	mu sync.Mutex
	// callers has the open connections, with the fingerprint of the process that made each.
	callers map[net.Conn]string
}

func (d *door) open(t testing.TB, m *noderig.Member) {
	t.Helper()
	listener, err := net.Listen("tcp", doorHost+portOf(m))
	if err != nil {
		t.Skip("no second loopback address: ", err)
	}
	d.listener = listener
	if d.callers == nil {
		d.callers = map[net.Conn]string{}
	}
	t.Cleanup(func() {
		listener.Close()
		m.Kill()
		d.running.Wait()
	})
	d.running.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			d.running.Go(func() { d.pass(caller, m.Addr) })
		}
	})
}

func (d *door) pass(caller net.Conn, address string) {
	defer caller.Close()
	member, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer member.Close()
	d.running.Go(func() {
		_, _ = io.Copy(caller, member)
		caller.Close()
	})
	var head bytes.Buffer
	first, err := http.ReadRequest(bufio.NewReader(io.TeeReader(caller, &head)))
	if err != nil {
		return
	}
	d.mu.Lock()
	d.callers[caller] = election.Fingerprint(first.Header.Get(rest.MemberKeyHeader))
	d.mu.Unlock()
	_, _ = io.Copy(member, io.MultiReader(&head, caller))
}

// refuse closes the port, and the connections of these processes. Any other keeps those that it has.
func (d *door) refuse(processes ...string) {
	d.listener.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	for caller, process := range d.callers {
		if slices.Contains(processes, process) {
			caller.Close()
		}
	}
}
