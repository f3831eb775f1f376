package marathon

import (
	"reflect"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// MaxDefinitionBytes limits one app or pod, as compact JSON with its defaults filled in.
// One that is stored and larger may change, as long as it does not grow.
const MaxDefinitionBytes = 1 << 20

func failSize(at *site) {
	at.fail("is larger than %d MiB, the limit on one app or pod; have its tasks fetch large data", MaxDefinitionBytes>>20)
}

// checkSize is the exact check, of a finished definition.
func (o Options) checkSize(at *site, run *spec.Run) {
	if o.AnySize || run.App != nil && mostBytes(run.App) <= MaxDefinitionBytes {
		return
	}
	if size := len(run.JSON()); size > MaxDefinitionBytes && size > o.storedSize(run.ID, run.Instances) {
		failSize(at)
	}
}

// mostBytes is no less than the length of an app's JSON.
func mostBytes(app *spec.App) int {
	const perByte, perEntry = len(`\u003c`), len(`"env":{"":{"secret":""}},`)
	size := len(AppendJSON(nil, withoutBulk(app))) * perByte
	for name, value := range app.Env {
		size += perEntry + perByte*(len(name)+len(value.Value)+len(value.Secret))
	}
	for key, value := range app.Labels {
		size += perEntry + perByte*(len(key)+len(value))
	}
	return size
}

// storedSize leaves out what scaling changes. It is 0 if nothing has the id.
func (o Options) storedSize(id string, instances int) int {
	if stored := o.stored(id); stored != nil {
		return len(stored.At(0, 0, 0).Scaled(instances).JSON())
	}
	return 0
}

// weigh refuses a T that is plainly too large, before the work of decoding it.
// What only responses have, such as tasks, does not count.
func weigh[T AppRequest | spec.Pod](o Options, at *site, id string, definition object) {
	weight := 0
	for _, field := range schemaOf(reflect.TypeFor[T]()).fields {
		weight += leastBytes(definition[field.name])
	}
	if !o.AnySize && weight > MaxDefinitionBytes && weight > o.storedSize(id, spec.MaxInstances) {
		failSize(at)
	}
}

func (o Options) weighGroup(at *site, id string, group object) {
	for i, app := range objectsIn(group, "apps") {
		weigh[AppRequest](o, at.field("apps").item(i), idIn(app, id), app)
	}
	for i, sub := range objectsIn(group, "groups") {
		o.weighGroup(at.field("groups").item(i), idIn(sub, id), sub)
	}
}

// leastBytes is no more than the length of a value's JSON.
func leastBytes(value any) (n int) {
	switch value := value.(type) {
	case string:
		return len(value) + len(`""`)
	case object:
		for key, member := range value {
			n += len(key) + len(`"":`) + leastBytes(member)
		}
	case []any:
		for _, item := range value {
			n += leastBytes(item) + len(",")
		}
	}
	return n
}
