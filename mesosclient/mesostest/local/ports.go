package local

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// Blocks lie above Marathon's service ports, and below both a real agent's
// default ports and those that the system hands out.
const (
	lowestPort = 20_200
	blockSize  = 200
	blocks     = 54
)

// A block is an agent's ports. The agent listens on the first, which keeps
// every other agent, of any process, out of the block.
type block struct {
	listener net.Listener
	first    int
	free     string // the others that nobody listened on, as ranges
}

func (b block) anchor() netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(loopback), uint16(b.first))
}

// claimBlock prefers the block that begins at wanted.
func claimBlock(hostname string, wanted int) (block, error) {
	start := (wanted - lowestPort) / blockSize
	if wanted < lowestPort {
		start = rand.N(blocks)
	}
	var err error
	for i := range blocks {
		b := block{first: lowestPort + (start+i)%blocks*blockSize}
		if b.listener, err = net.Listen("tcp", b.anchor().String()); err != nil {
			continue
		}
		var free []string
		for port := b.first + 1; port < b.first+blockSize; port++ {
			if bindable(loopback, port) && bindable(hostname, port) {
				free = append(free, fmt.Sprintf("%d-%d", port, port))
			}
		}
		b.free = strings.Join(free, ",")
		return b, nil
	}
	return block{}, fmt.Errorf("no block of ports from %d to %d is free: %w", lowestPort, lowestPort+blocks*blockSize-1, err)
}

func bindable(host string, port int) bool {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	return err == nil && listener.Close() == nil
}

// hostnameOf gives each agent a loopback address of its own, so that hostname
// constraints work. On a system with only one, such as macOS, they share it.
func hostnameOf(i int) string {
	if own := "127.0.0." + strconv.Itoa(i+1); bindable(own, 0) {
		return own
	}
	return loopback
}
