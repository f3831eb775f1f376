package spec

import "time"

// An extensionLabel is one of the `ekiden.*` labels. The manual's table is made from value and effect.
type extensionLabel struct {
	parse         func(*Extensions, string) error
	value, effect string
}

var extensionLabels = map[string]extensionLabel{
	"ekiden.deadline": {
		func(e *Extensions, v string) error { return parseDuration(&e.Deadline, v, time.Millisecond) },
		"A duration, such as `10m`", "A deployment that takes longer is [rolled back](releases.md#deadline).",
	},
	minHealthyLabel: {
		func(e *Extensions, v string) error { return parseDuration(&e.MinHealthy, v, 0) },
		"A duration; `10s` by default", "A new configuration must [stay healthy](releases.md#proving-a-configuration) this long before it replaces anything.",
	},
	drainLabel:           {parseDrain, "A duration", "A task [leaves the load balancers](releases.md#drain) this long before it is killed."},
	"ekiden.canary":      {parseCanary, "A count, or a percentage that rounds up", "A rollout [holds](releases.md#canary) at this many new instances."},
	"ekiden.live_labels": {parseLiveLabels, "Prefixes, such as `HAPROXY_,traefik.`", "A change to a label with such a prefix restarts nothing."},
	modeLabel:            {parseMode, "`daemon` or `job`", "The app runs [on every agent](scheduling.md#daemons), or [to completion](jobs.md)."},
	retriesLabel:         {parseRetries, "0 (the default) to 1,000", "A job starts a failed instance again this often."},
	timeoutLabel:         {parseTimeout, "A duration", "A job's run is killed after this long, counting retries and the wait for offers."},
	scheduleLabel:        {parseSchedule, "A cron schedule", "A job runs [at these times](jobs.md#schedules), and not when it changes."},
	ZoneLabel:            {parseZone, "A time zone; `UTC` by default", "The schedule is read in this zone."},
	overlapLabel:         {parseOverlap, "`skip` (the default), `allow` or `replace`", "A run that is due during another is skipped, joins it or replaces it."},
	"ekiden.placement":   {parsePlacement, "`binpack` or `spread`", "Agents are tried in [this order](placement.md#order-of-agents)."},
	"ekiden.prefer":      {parsePrefer, "`rack:IS:a; hostname:UNIQUE`, or JSON like `constraints`", "These constraints are met where possible, the most important first."},
	PriorityLabel:        {parsePriority, "0 to 100; 50 by default", "Higher priorities come first on [a full cluster](placement.md#a-full-cluster)."},
	NearLabel: {
		func(e *Extensions, v string) error { return parseNeighbours(&e.Near, v) },
		"Up to 32 ids, with commas", "An instance goes only to a host that [runs one of these apps](placement.md#near-and-apart).",
	},
	ApartLabel: {
		func(e *Extensions, v string) error { return parseNeighbours(&e.Apart, v) },
		"Up to 32 ids, with commas", "An instance goes only to a host with no instance or volume of these apps.",
	},
}
