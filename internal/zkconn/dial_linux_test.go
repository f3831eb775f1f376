package zkconn

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// nameServer gives one IPv4 address for every name, without using the network.
type nameServer struct{ address atomic.Pointer[[4]byte] }

func (s *nameServer) point(ip string) { s.address.Store(new(netip.MustParseAddr(ip).As4())) }

func (s *nameServer) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go s.serve(server)
		return client, nil
	}}
}

// serve answers one query, framed as on TCP.
func (s *nameServer) serve(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(conn, query); err != nil {
		return
	}
	const headerBytes, typeA = 12, 1
	name, rest, _ := bytes.Cut(query[headerBytes:], []byte{0})
	typeAndClass := rest[:4]
	answers, record := byte(0), []byte(nil)
	if binary.BigEndian.Uint16(typeAndClass) == typeA {
		// The question's name, type and class, an hour to live, and the address.
		answers, record = 1, slices.Concat([]byte{0xc0, headerBytes}, typeAndClass, []byte{0, 0, 0x0e, 0x10, 0, 4}, s.address.Load()[:])
	}
	reply := slices.Concat(query[:2], []byte{0x85, 0x80, 0, 1, 0, answers, 0, 0, 0, 0}, name, []byte{0}, typeAndClass, record)
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

// Only Linux has further loopback addresses by default.
func TestASessionFollowsAHostToItsNewAddress(t *testing.T) {
	ctx, server, names := patient(t), zkrig.Shared(t), new(nameServer)
	first, second := server.ProxyAt(t, "127.0.0.2"), server.ProxyAt(t, "127.0.0.3")
	names.point("127.0.0.2")
	url := strings.Replace(server.URL(zkrig.FreshPath()), "127.0.0.1", "zookeeper.test", 1)
	c := connect(t, url, Config{SessionTimeout: time.Minute, resolver: names.resolver()})
	is(t, c.Ensure(ctx, ""), nil)
	before := session(t, c)
	_, created, err := c.Watch(ctx, "/moved")
	is(t, err, nil)

	names.point("127.0.0.3")
	first.Partition()
	first.Cut()
	is(t, c.Sync(ctx), nil)
	_, err = c.Multi(ctx, Create("/moved", nil))
	is(t, err, nil)
	if after := session(t, c); after.Session != before.Session || second.AppliedWrites() != 1 {
		t.Errorf("session %x became %x, with %d writes at the new address", before.Session, after.Session, second.AppliedWrites())
	}
	select {
	case <-created:
	case <-ctx.Done():
		t.Error("a watch was lost in the move")
	}
}
