package sim

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// weather is how hostile one run is. Each run leaves out about half of the kinds
// of fault, since some faults only do harm when others do not hide them.
type weather struct {
	// These are probabilities: at each boundary, for each write to ZooKeeper, and for each launch.
	crash, pause                   float64
	lostRequest, lostReply, late   float64
	lostLaunch, lostKill, slowTask float64

	zkLatency, mesosLatency time.Duration
	sessionTimeout          time.Duration
	snapshotEvery           uint64
	// skew bounds the difference between any two clocks.
	skew time.Duration
	// cramped agents run out of room during the storm.
	cramped bool
	// crowded runs have more tasks than one RECONCILE call may name.
	crowded bool
}

func (w *world) drawWeather() weather {
	half := func(p float64) float64 { return sometimes(w.dice, 0.5, p*pick(w.dice, 0.3, 1.0)) }
	return weather{
		crash: half(0.004), pause: half(0.004),
		lostRequest: half(0.05), lostReply: half(0.05), late: half(0.05),
		lostLaunch: half(0.15), lostKill: half(0.3), slowTask: half(0.1),
		zkLatency:      pick(w.dice, 2*time.Millisecond, 20*time.Millisecond, 300*time.Millisecond),
		mesosLatency:   pick(w.dice, 2*time.Millisecond, 20*time.Millisecond, 300*time.Millisecond),
		sessionTimeout: pick(w.dice, time.Second, 3*time.Second),
		snapshotEvery:  pick[uint64](w.dice, 20, 50, 1000),
		skew:           pick(w.dice, time.Millisecond, 2*time.Second, 2*time.Second, time.Minute),
		cramped:        w.chance(0.15),
		crowded:        w.chance(0.001),
	}
}

// drawConfig shortens the timeouts, so that they are reached in a run of minutes.
func (w *world) drawConfig() scheduler.Config {
	config := scheduler.DefaultConfig()
	config.Role, config.User = "web", "nobody"
	// With filters that outlast the run, nothing makes up for a missing REVIVE.
	config.DeclineFor = pick(w.dice, 20*time.Second, 2*time.Minute, 24*time.Hour, 24*time.Hour)
	config.ConfirmLaunch = pick(w.dice, 3*time.Second, config.ConfirmLaunch)
	config.LaunchTimeout = pick(w.dice, 20*time.Second, config.LaunchTimeout)
	config.ReconcileInterval = pick(w.dice, time.Minute, config.ReconcileInterval)
	config.SafeModeTimeout = pick(w.dice, 40*time.Second, config.SafeModeTimeout)
	config.MaintenanceLead = 20 * time.Second
	config.StallAfter = 20 * time.Second
	config.MaxVersions = pick(w.dice, 1, 3, config.MaxVersions)
	config.VolumeRetention = pick(w.dice, 15*time.Second, 2*time.Minute, config.VolumeRetention)
	config.MaxDeployments = sometimes(w.dice, 0.1, 3)
	config.MaxPerOffer = sometimes(w.dice, 0.2, 1)
	config.EvictionsPerMinute = pick(w.dice, 3, config.EvictionsPerMinute)
	config.OfferConstraints = w.chance(0.2)
	config.KeepOffers = w.chance(0.1)
	config.ShareProbes = w.chance(0.9)
	config.Defaults = pick(w.dice, spec.Defaults{}, config.Defaults, spec.Defaults{MinHealthy: 5 * time.Second, PlannedDrain: time.Second})
	return config
}

// strikes is chance for faults, which stop with the storm.
func (w *world) strikes(p float64) bool { return w.calmSince == 0 && w.chance(p) }

// storm schedules the faults and the commands, in bursts, and then the calm.
func (w *world) storm() {
	var chosen []fault
	for _, f := range faults {
		if w.chance(0.4) {
			chosen = append(chosen, f)
		}
	}
	if w.chance(0.4) {
		chosen = append(chosen, pick(w.dice, coincidences...))
	}
	share := pick(w.dice, 0.2, 0.4, 0.6)
	at := w.now.Add(2 * time.Second)
	w.at(at, w.user.begin)
	for range 10 + w.IntN(25) {
		at = at.Add(w.upTo(pick(w.dice, 50*time.Millisecond, time.Second, 3*time.Second, 10*time.Second)))
		if len(chosen) > 0 && w.chance(share) {
			f := pick(w.dice, chosen...)
			w.at(at, func() { f(w) })
		} else {
			w.at(at, w.user.act)
		}
	}
	w.planRewind(at)
	w.planBatch(w.now.Add(2*time.Second), at)
	w.at(at.Add(w.faultLength()), w.calm)
}

const (
	// patience is how long the cluster has to converge. It covers the scheduler's
	// longest waits, which are ten minutes, twice over.
	patience = 30 * time.Minute
	// steadyFor is how long it must then stay converged.
	steadyFor     = 10 * time.Second
	inspectEvery  = 5 * time.Second
	idleHeartbeat = 4 * time.Second
)

// calm ends the faults and requires convergence. An operator does what only an operator can.
func (w *world) calm() {
	w.calmSince = w.now
	w.note("calm", "")
	w.mesos.repair()
	steadySince := w.now
	var inspect func()
	inspect = func() {
		w.user.operate()
		w.batch.operate()
		switch lack := w.shortfall(); {
		case lack == "":
			w.over = w.over || w.now.Sub(steadySince) >= steadyFor
		case w.now.Sub(w.calmSince) > patience:
			w.narrateRecords()
			w.fail(Convergence, "%s", lack)
		default:
			steadySince = w.now
		}
		w.after(inspectEvery, inspect)
	}
	w.after(inspectEvery, inspect)
}

// stretched stretches a period as the calm goes on, which keeps long waits cheap.
func (w *world) stretched(period time.Duration) time.Duration {
	if w.calmSince == 0 {
		return period
	}
	return min(period+w.now.Sub(w.calmSince)/8, idleHeartbeat)
}
