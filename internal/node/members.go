package node

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
)

// formerGrace is how long a member's key outlasts its place in the election. A leader that has handed over still passes requests on.
const formerGrace = time.Minute

// memberKeys knows the members by the fingerprints of their keys.
type memberKeys struct {
	mu      sync.Mutex
	present []string
	// left says when the others were last on the roster.
	left map[string]time.Time
}

func (k *memberKeys) follow(roster election.Roster) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.left == nil {
		k.left = map[string]time.Time{}
	}
	maps.DeleteFunc(k.left, func(_ string, at time.Time) bool { return time.Since(at) > formerGrace })
	for _, fingerprint := range k.present {
		k.left[fingerprint] = time.Now()
	}
	k.present = roster.Fingerprints
}

// IsMember reports whether a key is that of a process which stands for election, or has just ceased to.
func (n *Node) IsMember(key string) bool {
	fingerprint, k := election.Fingerprint(key), &n.memberKeys
	k.mu.Lock()
	defer k.mu.Unlock()
	left, former := k.left[fingerprint]
	return slices.Contains(k.present, fingerprint) || former && time.Since(left) <= formerGrace
}
