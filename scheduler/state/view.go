package state

import (
	"cmp"
	"hash/crc32"
	"iter"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// View reads records. One from [State.Freeze] is immutable and safe on any
// goroutine. Lookups return nil for what is absent, and sequences are in key order.
type View struct {
	framework   Framework
	groups      *btree.Map[string, *Group]
	definitions *btree.BTreeG[definitionEntry]
	services    *btree.Map[string, *Service]
	instances   *btree.Map[string, *Instance]
	counts      sums[Counts]
	configs     sums[configPrint]
	agents      *btree.Map[string, *Agent]
	plans       deploymentIndex
	shards      *btree.Map[int, *Shard]
	tokens      *btree.Map[uint64, *Token]
	revocations *btree.Map[uint64, *Revocation]
	secrets     *btree.Map[string, *Secret]
	secretKey   SecretKey
	quotas      *btree.Map[string, *Quota]
	endings     *btree.Map[string, []*Ending]
	drains      *btree.Map[string, *Drain]

	accessTokens *btree.Map[string, *AccessToken]
	audit        auditIndex

	tree  treeIndex
	large largeIndex
	jobs  jobIndex
	// sight is nil unless the view has been narrowed.
	sight *sight
}

// NumShards is how many parts the scheduler-run checks are split into.
const NumShards = 64

// ShardOf returns the shard that holds an app's checks.
func ShardOf(runID string) int { return int(crc32.ChecksumIEEE([]byte(runID)) % NumShards) }

var (
	emptyRoot = &Group{ID: spec.Root}
	noCounts  = &Counts{}
)

func lookup[K cmp.Ordered, V any](table *btree.Map[K, V], key K) V {
	record, _ := table.Get(key)
	return record
}

func all[K cmp.Ordered, V any](table *btree.Map[K, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		table.Scan(func(_ K, record V) bool { return yield(record) })
	}
}

func withPrefix[V any](table *btree.Map[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		table.Ascend(prefix, func(key string, record V) bool {
			return strings.HasPrefix(key, prefix) && (key == prefix || yield(record))
		})
	}
}

func below(groupID string) string { return strings.TrimSuffix(groupID, "/") + "/" }

// Framework has an empty ID until the first subscription.
func (v *View) Framework() Framework { return v.framework }

// Group returns a group. The root always exists.
func (v *View) Group(id string) *Group {
	group := lookup(v.groups, id)
	if group == nil && id == spec.Root {
		return emptyRoot
	}
	return one(v, group, (*View).narrowGroup)
}

// Groups returns the groups below one, at any depth, each after its parent.
func (v *View) Groups(groupID string) iter.Seq[*Group] {
	return every(v, withPrefix(v.groups, below(groupID)), (*View).narrowGroup)
}

// Service returns the record of an app or pod, which may have been deleted.
func (v *View) Service(id string) *Service {
	return one(v, lookup(v.services, id), (*View).narrowService)
}

// Services returns the services below a group, at any depth, deleted ones included.
func (v *View) Services(groupID string) iter.Seq[*Service] {
	return every(v, withPrefix(v.services, below(groupID)), (*View).narrowService)
}

// RunAt returns one version of an app or pod. The versions that a Service, an
// Instance or a Deployment in progress names are always there.
func (v *View) RunAt(id string, version spec.Version) *spec.Run {
	entry, _ := v.definitions.Get(definitionEntry{id: id, version: version})
	return v.ShowRun(entry.run)
}

// Versions returns the kept versions of an app or pod, oldest first.
func (v *View) Versions(id string) iter.Seq[*spec.Run] {
	return func(yield func(*spec.Run) bool) {
		v.definitions.Ascend(definitionEntry{id: id}, func(e definitionEntry) bool {
			return e.id == id && v.Sees(id) && (e.run == nil || yield(v.ShowRun(e.run)))
		})
	}
}

// Instance returns an instance, listed or not.
func (v *View) Instance(id string) *Instance { return v.ShowInstance(lookup(v.instances, id)) }

// Instances returns those of one app or pod, listed or not.
func (v *View) Instances(runID string) iter.Seq[*Instance] {
	return every(v, instancesIn(v.instances, runID), (*View).narrowInstance)
}

func instancesIn(table *btree.Map[string, *Instance], runID string) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		safe := spec.Safe(runID)
		for _, mark := range [...]string{".instance-", ".marathon-"} {
			for instance := range withPrefix(table, safe+mark) {
				if instance.RunID == runID && !yield(instance) {
					return
				}
			}
		}
	}
}

// AllInstances returns every instance, listed or not.
func (v *View) AllInstances() iter.Seq[*Instance] {
	return every(v, all(v.instances), (*View).narrowInstance)
}

// NumInstances is the length of AllInstances in the whole view.
func (v *View) NumInstances() int { return v.instances.Len() }

// Counts sums up the instances of an app or pod. It is never nil.
func (v *View) Counts(runID string) *Counts {
	if counts := v.counts.get(runID); counts != nil && v.Sees(runID) {
		return counts
	}
	return noCounts
}

// Agent returns an agent that an instance names.
func (v *View) Agent(id string) *offers.Agent { return (*offers.Agent)(lookup(v.agents, id)) }

// Shard returns the assignment of a shard.
func (v *View) Shard(number int) *Shard { return lookup(v.shards, number) }

// Shards returns the assignments of all shards.
func (v *View) Shards() iter.Seq[*Shard] { return all(v.shards) }

// Token returns an unclaimed token.
func (v *View) Token(generation uint64) *Token { return lookup(v.tokens, generation) }

// Tokens returns the unclaimed tokens.
func (v *View) Tokens() iter.Seq[*Token] { return all(v.tokens) }

// Revocations returns the most recently revoked tokens.
func (v *View) Revocations() iter.Seq[*Revocation] { return all(v.revocations) }

// Records returns every record of the whole view.
func (v *View) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		more := v.framework == Framework{} || yield(&v.framework)
		v.definitions.Scan(func(e definitionEntry) bool {
			more = more && yield(e.record())
			return more
		})
		_ = more && each(v.groups, yield) && each(v.services, yield) && each(v.agents, yield) &&
			each(v.instances, yield) && each(v.plans.byID, yield) && each(v.plans.stages, yield) && v.jobs.each(yield) &&
			each(v.shards, yield) && each(v.tokens, yield) && each(v.revocations, yield) &&
			each(v.accessTokens, yield) && each(v.audit.byNumber, yield) &&
			v.eachEnding(yield) && each(v.drains, yield) &&
			each(v.secrets, yield) && each(v.quotas, yield) && (v.secretKey == SecretKey{} || yield(&v.secretKey))
	}
}

func each[K cmp.Ordered, V Record](table *btree.Map[K, V], yield func(Record) bool) bool {
	for record := range all(table) {
		if !yield(record) {
			return false
		}
	}
	return true
}
