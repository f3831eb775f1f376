package mesosclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// masterNodePrefix starts the name of each master's ephemeral node. The rest is
// a zero-padded sequence number, and the lowest leads.
const masterNodePrefix = "json.info_"

// A detector is a directory that follows the masters' election in ZooKeeper.
// Only seeing the leader's node go ends a reign. While ZooKeeper is out of
// reach the subscription is left alone and the masters last seen stay in use.
type detector struct {
	conn    *zkconn.Conn
	config  Config
	stop    context.CancelFunc
	watcher sync.WaitGroup
	read    chan struct{} // closed once ZooKeeper has answered

	mu       sync.Mutex
	masters  []endpoint // the leader first
	trouble  error      // why there are none
	leader   string     // the name of its node
	reign    context.Context
	endReign context.CancelFunc
}

func newDetector(config Config) (*detector, error) {
	address, err := zkconn.ParseURL(config.Master)
	if err != nil {
		return nil, fmt.Errorf("master: %w", err)
	}
	conn, err := zkconn.Open(zkconn.Config{URL: address, TLS: config.ZooKeeperTLS, Log: config.Logger})
	if err != nil {
		return nil, fmt.Errorf("master: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	d := &detector{conn: conn, config: config, stop: stop, read: make(chan struct{})}
	d.reign, d.endReign = context.WithCancel(context.Background())
	d.watcher.Go(func() { d.watch(ctx) })
	return d, nil
}

func (d *detector) close() {
	d.stop()
	d.watcher.Wait()
	d.conn.Close()
}

func (d *detector) lookup(ctx context.Context) ([]endpoint, context.Context, error) {
	select {
	case <-d.read:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	case <-time.After(d.config.ConnectTimeout):
		return nil, nil, fmt.Errorf("ZooKeeper at %v does not answer; check the master address", d.conn.URL())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.masters) == 0 {
		return nil, nil, fmt.Errorf("%v: %w", d.conn.URL(), d.trouble)
	}
	return d.masters, d.reign, nil
}

func (d *detector) watch(ctx context.Context) {
	answered := sync.OnceFunc(func() { close(d.read) })
	for ctx.Err() == nil {
		names, changed, err := d.conn.WatchChildren(ctx, "")
		if err != nil {
			d.mu.Lock()
			d.trouble = err
			d.mu.Unlock()
			answered()
			_ = sleep(ctx, d.config.MaxBackoff)
			continue
		}
		d.update(ctx, slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, masterNodePrefix) }))
		answered()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// update reads the masters' nodes, whose names are sorted.
func (d *detector) update(ctx context.Context, names []string) {
	var masters []endpoint
	trouble := errors.New("no master is registered there; check the path and that Mesos is running")
	for _, name := range names {
		master, err := d.readMaster(ctx, name)
		if err != nil {
			trouble = fmt.Errorf("node %q: %w", name, err)
			continue
		}
		masters = append(masters, master)
	}
	leader := ""
	if len(names) > 0 {
		leader = names[0]
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.masters, d.trouble = masters, trouble
	if leader != d.leader {
		d.endReign()
		d.leader = leader
		d.reign, d.endReign = context.WithCancel(context.Background())
	}
}

func (d *detector) readMaster(ctx context.Context, name string) (endpoint, error) {
	node, err := d.conn.Get(ctx, "/"+name)
	if err != nil {
		return endpoint{}, err
	}
	return parseMasterInfo(node.Data, d.config.TLS != nil)
}

// parseMasterInfo reads the address in a master's node. It prefers the IP
// address, since a master's own name for itself need not resolve elsewhere, but
// with TLS it prefers the name, which is what a certificate vouches for.
func parseMasterInfo(data []byte, secure bool) (endpoint, error) {
	var info struct {
		Address struct {
			Hostname string `json:"hostname"`
			IP       string `json:"ip"`
			Port     int    `json:"port"`
		} `json:"address"`
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return endpoint{}, err
	}
	host := cmp.Or(info.Address.IP, info.Address.Hostname)
	if secure {
		host = cmp.Or(info.Address.Hostname, host)
	}
	master, err := parseAddress(net.JoinHostPort(host, strconv.Itoa(info.Address.Port)), secure)
	master.path = schedulerPath
	return master, err
}
