package spec

import (
	"iter"
	"slices"
)

// What stands for a value of env that the reader may not see. HiddenChanged is for comparisons.
const (
	Hidden        = "(hidden by Ekiden)"
	HiddenChanged = "(hidden by Ekiden, changed)"
)

// environment returns an app's or pod's own variables, or those of a pod's container. The run may be nil.
func (r *Run) environment(container string) map[string]EnvValue {
	switch {
	case r == nil:
		return nil
	case r.App != nil:
		return r.App.Env
	case container == "":
		return r.Pod.Environment
	}
	if at := slices.Index(r.Containers, container); at >= 0 {
		return r.Pod.Containers[at].Environment
	}
	return nil
}

// Values yields the names and values of the variables that are not secrets, in no order.
func (r *Run) Values() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		all := func(env map[string]EnvValue) bool {
			for name, v := range env {
				if v.Secret == "" && !yield(name, v.Value) {
					return false
				}
			}
			return true
		}
		more := all(r.environment(""))
		for i := 0; more && r.Pod != nil && i < len(r.Pod.Containers); i++ {
			more = all(r.Pod.Containers[i].Environment)
		}
	}
}

// WithoutValues returns a copy with Hidden for each of Values. If since is not nil,
// one that has another value there is HiddenChanged.
func (r *Run) WithoutValues(since *Run) *Run {
	if r.App != nil && len(r.App.Env) == 0 {
		return r
	}
	hide := func(container string) map[string]EnvValue {
		env, earlier := r.environment(container), since.environment(container)
		if len(env) == 0 {
			return env
		}
		hidden := make(map[string]EnvValue, len(env))
		for name, v := range env {
			if was, known := earlier[name]; v.Secret == "" && known && was != v {
				v.Value = HiddenChanged
			} else if v.Secret == "" {
				v.Value = Hidden
			}
			hidden[name] = v
		}
		return hidden
	}
	c := r.fork()
	if c.App != nil {
		c.App.Env = hide("")
		return c
	}
	c.Pod.Environment, c.Pod.Containers = hide(""), slices.Clone(c.Pod.Containers)
	for i, container := range c.Pod.Containers {
		c.Pod.Containers[i].Environment = hide(container.Name)
	}
	return c
}
