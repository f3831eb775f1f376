package instances

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// A round's launches are all in one frame. Its size bounds the leader's memory, and the time for which commands wait.
const (
	// leastCost stands for the record and the events, which even the smallest launch has.
	leastCost  = 1 << 10
	roundBytes = 25_000 * leastCost
)

// budget is the bytes that are left. The last launch may overdraw it.
type budget int

// Share is how much of a round one service may use at one turn.
type Share struct {
	Bytes int
	// AtLeastOne allows a single launch of any size, unless the round is used up.
	AtLeastOne bool
	// Mending allows only repairs and replacements.
	Mending bool
}

type turn struct {
	Share
	cutShort bool
}

// Left returns the bytes that Fill may still use.
func (r *Round) Left() int { return max(0, int(r.fresh)) }

// Postponed reports whether the round was too small for all launches on reservations.
func (r *Round) Postponed() bool { return r.postponed }

func (f *Fleet) cost(s *Service, run *spec.Run) int { return max(leastCost, f.template(s, run).Size()) }

func (r *Round) affordable(cost int) int {
	return max(r.turn.Bytes/cost, count(r.turn.AtLeastOne && r.fresh > 0))
}

func (r *Round) spend(launches, cost int, cutShort bool) {
	r.fresh -= budget(launches * cost)
	r.turn.Bytes -= launches * cost
	r.turn.AtLeastOne = r.turn.AtLeastOne && launches == 0
	r.turn.cutShort = r.turn.cutShort || cutShort
}

// mayReuse lets a service use about half of what the others have left, so that it cannot shut them out.
func (r *Round) mayReuse(s *Service) bool {
	may := r.spentOnReuse[s] < int(r.reused)
	r.postponed = r.postponed || !may
	return may
}

func (r *Round) spendOnReuse(s *Service, run *spec.Run) {
	if r.spentOnReuse == nil {
		r.spentOnReuse = map[*Service]int{}
	}
	cost := r.fleet.cost(s, run)
	r.spentOnReuse[s] += cost
	r.reused -= budget(cost)
}
