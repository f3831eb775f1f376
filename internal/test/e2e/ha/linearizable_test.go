package ha

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// Each of a few apps is a register. Its value is its command, or "" while it does not exist.
const registers = 4

// access is a request: GET, PUT of a value, or DELETE.
type access struct {
	register      int
	method, value string
}

// observation is what an answer told of the register before the access.
type observation struct {
	unanswered bool
	existed    bool
	value      string // for GET
}

var registerModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		parts := make([][]porcupine.Operation, registers)
		for _, op := range history {
			i := op.Input.(access).register
			parts[i] = append(parts[i], op)
		}
		return parts
	},
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		in, seen := input.(access), output.(observation)
		if in.method == http.MethodGet {
			return seen.value == state, state
		}
		return seen.unanswered || seen.existed == (state != ""), in.value
	},
}

// history records concurrent accesses.
type history struct {
	*clients
	began time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	answered   map[source]int
}

// source is the reads, or the writes, through one member.
type source struct {
	member *noderig.Member
	writes bool
}

// Readers never write, so that they keep asking a member whose writes hang.
func recordHistory(t *testing.T, g *group) *history {
	h := &history{clients: newClients(t), began: time.Now(), answered: map[source]int{}}
	for client := range 4 * len(g.Group) {
		from, random := source{g.Group[client/4], client%2 == 0}, rand.New(rand.NewPCG(1, uint64(client)))
		h.repeat(20*time.Millisecond, func(round int) {
			in := access{register: random.IntN(registers), method: http.MethodGet}
			if from.writes && random.IntN(5) == 0 {
				in.method = http.MethodDelete
			} else if from.writes {
				in.method, in.value = http.MethodPut, fmt.Sprintf("echo %d %d", client, round)
			}
			h.perform(t, client, from, in)
		})
	}
	return h
}

func (h *history) perform(t *testing.T, client int, from source, in access) {
	body := ""
	if in.method == http.MethodPut {
		body = fmt.Sprintf(`{"cmd": %q, "instances": 0}`, in.value)
	}
	op := porcupine.Operation{ClientId: client, Input: in, Call: int64(time.Since(h.began))}
	response, err := from.member.Do(in.method, fmt.Sprintf("/v2/apps/register%d?force=true", in.register), body)
	op.Return = int64(time.Since(h.began))
	seen, counts := observe(t, in, response, err)
	if !counts {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if op.Output = seen; seen.unanswered {
		// It may take effect at any later time, and so also after everything else, which is never.
		op.Return = math.MaxInt64
	} else {
		h.answered[from]++
	}
	h.operations = append(h.operations, op)
}

// observe returns false for an access that neither saw nor changed anything.
func observe(t *testing.T, in access, response noderig.Response, err error) (observation, bool) {
	if err == nil && response.Status == http.StatusNotFound && in.method != http.MethodPut {
		return observation{}, true
	}
	result := outcomeOf(t, response, err)
	seen := observation{unanswered: result == inDoubt, existed: response.Status == http.StatusOK}
	if in.method != http.MethodGet {
		return seen, result != notMade
	}
	if result == made {
		var answer struct{ App struct{ Cmd string } }
		if err := json.Unmarshal(response.Body, &answer); err != nil {
			t.Errorf("%v in %v", err, response)
		}
		seen.value = answer.App.Cmd
	}
	return seen, result == made
}

func (h *history) answeredSoFar() map[source]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.answered)
}

// awaitProgress waits for further reads and writes through each of the members.
func (h *history) awaitProgress(t *testing.T, members noderig.Group) {
	t.Helper()
	const accesses = 20
	before := h.answeredSoFar()
	noderig.Eventually(t, "reads and writes are answered", func() bool {
		now := h.answeredSoFar()
		behind := func(s source) bool { return now[s] < before[s]+accesses }
		return !slices.ContainsFunc(members, func(m *noderig.Member) bool { return behind(source{m, true}) || behind(source{m, false}) })
	})
}

// mishap strikes one member. It returns what brings the member back.
type mishap func(t *testing.T, g *group, leader *noderig.Member) (victim *noderig.Member, mend func())

// A leader that lives is deposed at once instead of at its expiry, so it is still sure of its term.
var mishaps = []mishap{
	func(t *testing.T, g *group, leader *noderig.Member) (*noderig.Member, func()) {
		g.awaitWitnesses(t, leader)
		leader.Kill()
		return leader, func() { leader.Restart(t) }
	},
	func(t *testing.T, g *group, leader *noderig.Member) (*noderig.Member, func()) {
		leader.Freeze(t)
		g.depose(t, leader)
		return leader, func() {
			leader.Thaw(t)
			wantExit(t, leader, exitLostLeadership)
			leader.Restart(t)
		}
	},
	func(t *testing.T, g *group, leader *noderig.Member) (*noderig.Member, func()) {
		g.links[leader].Partition()
		g.depose(t, leader)
		return leader, func() {
			g.links[leader].Heal()
			wantExit(t, leader, exitLostLeadership)
			leader.Restart(t)
		}
	},
	func(t *testing.T, g *group, leader *noderig.Member) (*noderig.Member, func()) {
		standby := g.Without(leader)[0]
		g.links[standby].Partition()
		await(t, "a reply is lost", g.links[leader].LoseReply("/journal"))
		return standby, g.links[standby].Heal
	},
	func(t *testing.T, _ *group, leader *noderig.Member) (*noderig.Member, func()) {
		leader.Must(t, http.MethodDelete, "/v2/leader", "")
		return leader, func() {
			wantExit(t, leader, exitSteppedDown)
			leader.Restart(t)
		}
	},
}

func TestReadsAndWritesAreLinearizableThroughFailovers(t *testing.T) {
	t.Parallel()
	g := start(t, setup{mesos: simulate(t, 1)})
	h := recordHistory(t, g)
	for _, strike := range mishaps {
		h.awaitProgress(t, g.Group)
		victim, mend := strike(t, g, g.Leader(t))
		h.awaitProgress(t, g.Without(victim))
		mend()
		g.awaitCandidates(t, len(g.Group))
	}
	h.awaitProgress(t, g.Group)
	h.stop()

	if result := porcupine.CheckOperationsTimeout(registerModel, h.operations, noderig.Patience); result != porcupine.Ok {
		t.Errorf("the check of %d operations says %s", len(h.operations), result)
	}
	t.Logf("checked %d operations", len(h.operations))
	if g.removals() == 0 {
		t.Error("the killed leader was left to expire")
	}
	g.wantTerms(t, 5)
	g.wantTasksIntact(t)
}

func TestTheRegisterModel(t *testing.T) {
	type step struct {
		access
		observation
	}
	put := func(value string, seen observation) step { return step{access{0, http.MethodPut, value}, seen} }
	get := func(value string) step { return step{access{0, http.MethodGet, ""}, observation{value: value}} }
	created, replaced, unanswered := observation{}, observation{existed: true}, observation{unanswered: true}
	for name, c := range map[string]struct {
		steps []step
		legal bool
	}{
		"a stale read":                   {[]step{put("a", created), put("b", replaced), get("a")}, false},
		"a lost write":                   {[]step{put("a", created), put("b", created)}, false},
		"an unanswered write made late":  {[]step{put("a", unanswered), get(""), get("a")}, true},
		"an unanswered write never made": {[]step{put("a", unanswered), put("b", created), get("b")}, true},
		"an unanswered write made twice": {[]step{put("a", unanswered), get("a"), put("b", replaced), get("a")}, false},
	} {
		var operations []porcupine.Operation
		for i, s := range c.steps {
			op := porcupine.Operation{Input: s.access, Output: s.observation, Call: int64(2 * i), Return: int64(2*i + 1)}
			if s.unanswered {
				op.Return = math.MaxInt64
			}
			operations = append(operations, op)
		}
		if porcupine.CheckOperations(registerModel, operations) != c.legal {
			t.Errorf("%s: want legal=%v", name, c.legal)
		}
	}
}
