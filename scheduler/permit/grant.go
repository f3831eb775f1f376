// Package permit says what a caller of the API may do. It only answers questions:
// finding out who the caller is, and refusing, are the API's jobs.
package permit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Level is how much a grant allows. Each includes those before it. The numbers are stored.
type Level uint8

// The levels.
const (
	None   Level = iota
	Read         // definitions without the values of env, and tasks, events and metrics
	Deploy       // those values, logs and changes
	Admin        // a group's settings; on the root also tokens, backups, agents and the leader
)

var levelNames = []string{"none", "read", "deploy", "admin"}

func (l Level) String() string { return levelNames[min(l, Admin)] }

// Grant gives a level on a canonical path and all below it. Its text is "/shop=deploy".
type Grant struct {
	Path  string
	Level Level
}

func (g Grant) String() string { return g.Path + "=" + g.Level.String() }

// MarshalText writes what UnmarshalText reads.
func (g Grant) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText takes only a path that is written in full, so that an unset variable cannot widen a grant.
func (g *Grant) UnmarshalText(text []byte) error {
	path, name, _ := strings.Cut(string(text), "=")
	level := slices.Index(levelNames, name)
	if level < int(Read) || !spec.ValidPath(path) {
		return fmt.Errorf("%.100q is not a grant such as /shop=deploy: an absolute path with no slash at its end, and read, deploy or admin", text)
	}
	*g = Grant{path, Level(level)}
	return nil
}

// Grants add up: the highest that covers an id counts.
type Grants []Grant

// May reports whether the grants give a level on an app, pod or group, and so on all below it.
func (gs Grants) May(level Level, id string) bool {
	for _, g := range gs {
		if g.Level >= level && spec.Within(id, g.Path) {
			return true
		}
	}
	return false
}

// Reaches reports whether the grants give a level on a group, or on anything below it.
func (gs Grants) Reaches(level Level, groupID string) bool {
	return gs.May(level, groupID) || slices.ContainsFunc(gs, func(g Grant) bool { return g.Level >= level && spec.Within(g.Path, groupID) })
}

// Everything is what the passwords of --http_credentials may do.
func Everything() Grants { return Grants{{spec.Root, Admin}} }

// mention is an id in a sentence, after the character that comes before it.
var mention = regexp.MustCompile(`(^|[\s'"(\[])(/[a-z0-9]([-a-z0-9./]*[a-z0-9])?)`)

// Conceal takes the ids that may not be read out of one of the scheduler's own sentences.
// It goes by their form alone, so that the result does not tell which ids exist.
func (gs Grants) Conceal(text string) string {
	return mention.ReplaceAllStringFunc(text, func(match string) string {
		if start := strings.IndexByte(match, '/'); !gs.Reaches(Read, match[start:]) {
			return match[:start] + spec.Hidden
		}
		return match
	})
}
