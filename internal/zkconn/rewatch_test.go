package zkconn

import (
	"encoding/binary"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// promptServer takes every packet and always has a reply ready.
type promptServer struct{ net.Conn }

func (promptServer) Write(p []byte) (int, error) { return len(p), nil }
func (promptServer) Read(p []byte) (int, error)  { return len(p), nil }

func handshakePacket(session uint64, timeout time.Duration) []byte {
	packet := binary.BigEndian.AppendUint32(make([]byte, 16), uint32(timeout.Milliseconds()))
	return binary.BigEndian.AppendUint64(packet, session)
}

func requestPacket(operation uint32) []byte {
	return binary.BigEndian.AppendUint32(make([]byte, 8), operation)
}

func TestAReplyWaitsForTheWatchesOfAResumedSession(t *testing.T) {
	const getData, never = 4, time.Hour
	for name, c := range map[string]struct {
		session                 uint64
		operation               uint32
		timeout, watches, reply time.Duration
	}{
		"a call that overtook them":  {7, getData, 10 * time.Second, 30 * time.Millisecond, 30 * time.Millisecond},
		"no watch":                   {7, getData, 10 * time.Second, never, 500 * time.Millisecond},
		"no watch in a long session": {7, getData, time.Minute, never, time.Second},
		"credentials":                {7, operationAuthenticate, 10 * time.Second, never, 0},
		"a new session":              {0, getData, 10 * time.Second, never, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, began := newRewatchingConn(promptServer{}), time.Now()
				for _, packet := range [][]byte{handshakePacket(c.session, c.timeout), requestPacket(c.operation)} {
					_, err := conn.Write(packet)
					is(t, err, nil)
					watches := time.AfterFunc(c.watches, func() { _, _ = conn.Write(requestPacket(operationSetWatches)) })
					_, err = conn.Read(make([]byte, 4))
					is(t, err, nil)
					watches.Stop()
				}
				if waited := time.Since(began); waited != c.reply {
					t.Errorf("the reply came after %v, want %v", waited, c.reply)
				}
			})
		})
	}
}
