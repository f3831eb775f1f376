package zkrig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// Ports lie below those that local and real agents give to tasks, and those that the kernel gives to outgoing connections.
const firstPort, endOfPorts = 10_000, 20_200

var (
	handedOut sync.Map
	// claims has a byte for each port. The test process that locks it has the port until it ends.
	claims = sync.OnceValues(func() (*os.File, error) {
		return os.OpenFile(filepath.Join(os.TempDir(), fmt.Sprint("ekiden-test-ports-", os.Getuid())), os.O_CREATE|os.O_RDWR, 0o600)
	})
)

// FreePort returns a loopback port that is free now. No other test gets it, even while its server restarts.
func FreePort() (int, error) {
	file, err := claims()
	if err != nil {
		return 0, err
	}
	for range 100 {
		port := firstPort + rand.IntN(endOfPorts-firstPort)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		claim := syscall.Flock_t{Type: syscall.F_WRLCK, Start: int64(port), Len: 1}
		if syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &claim) == nil && tryBind(port) == nil {
			return port, nil
		}
	}
	return 0, errors.New("found no free loopback port")
}

// tryBind keeps programs from starting meanwhile. One would hold a copy of the socket, and so the port, until its exec.
func tryBind(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), syscall.Close(socket))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
