package marathon

import (
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// warnUnknown names the fields of obj that s lacks, unless they hold nothing.
func (d decoder) warnUnknown(at *site, obj object, s *schema) {
	var unknown []string
	for key, value := range obj {
		if list, isList := value.([]any); !s.known[key] && value != nil && (!isList || len(list) > 0) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	for _, key := range unknown {
		if len(at.findings.warnings) >= maxFindings {
			return
		}
		at.findings.warn(Warning{Path: at.field(key).path(), Suggestion: d.suggest(at, s, fold(spec.Clip(key)))})
	}
}

// synonyms leads from the words of other schedulers, and between those of apps and pods.
var synonyms = map[string][]string{
	"command": {"cmd", "exec"}, "cmd": {"exec"}, "memory": {"mem"}, "replicas": {"instances"}, "count": {"instances"},
	"environment": {"env"}, "env": {"environment"}, "fetch": {"artifacts"}, "artifacts": {"fetch"},
	"name": {"id"}, "upgradestrategy": {"upgrade"},
}

// suggest prefers a neighbour that is spelt alike or means the same, and then
// the shallowest such field anywhere in the app or pod.
func (d decoder) suggest(at *site, s *schema, key string) string {
	if name := s.closest(key); name != "" {
		return at.field(name).path()
	}
	type place struct {
		at  *site
		typ reflect.Type
	}
	seen := map[reflect.Type]bool{d.scope: true}
	for queue := []place{{d.scopeSite, d.scope}}; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		inner := schemaOf(here.typ)
		if name := inner.closest(key); name != "" {
			return here.at.field(name).path()
		}
		for _, f := range inner.fields {
			t := element(f.typ)
			if t.Kind() != reflect.Struct || f.typ.Kind() == reflect.Map || seen[t] {
				continue
			}
			seen[t] = true
			next := place{here.at.field(f.name), t}
			if f.typ.Kind() == reflect.Slice {
				next.at = next.at.item(0)
			}
			queue = append(queue, next)
		}
	}
	return ""
}

// closest returns the field that a folded key most resembles, or "".
func (s *schema) closest(key string) string {
	const shortestStem = 5 // "force" leads to forcePull
	best, bestDistance := "", min(3, 1+len(key)/3)
	for _, f := range s.fields {
		distance := levenshtein.ComputeDistance(key, fold(f.name))
		if slices.Contains(synonyms[key], f.name) {
			distance = 0
		} else if len(key) >= shortestStem && strings.HasPrefix(fold(f.name), key) {
			distance = min(distance, 1)
		}
		if distance < bestDistance {
			best, bestDistance = f.name, distance
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "")

func fold(key string) string { return separators.Replace(strings.ToLower(key)) }
