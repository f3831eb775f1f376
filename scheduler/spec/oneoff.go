package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A one-off is a job of its own, with an id below that of the app which it was made from.
// The capital letter keeps it from being an id that a user could choose.
const oneOffMark = "/Run-"

// OneOffID returns an id for a one-off of an app. Each number gives another.
func OneOffID(appID string, number int64) string {
	return appID + oneOffMark + strconv.FormatInt(number, 36)
}

// Owner returns the id of the app that a one-off was made from, and any other id as it is.
func Owner(id string) string {
	owner, _, _ := strings.Cut(id, oneOffMark)
	return owner
}

// IsOneOff reports whether the id is that of a one-off.
func IsOneOff(id string) bool { return strings.Contains(id, oneOffMark) }

// notForOneOffs are the Docker parameters for ports, volumes, and what makes a container pass for the app's.
var notForOneOffs = []string{
	"publish", "p", "publish-all", "P", "expose", "volume", "v", "volumes-from", "mount",
	"name", "ip", "ip6", "mac-address", "network-alias", "net-alias", "label", "l", "label-file", "restart",
}

// OneOff returns a job with an app's image, environment, secrets, resources and constraints, which runs a
// command once. It has none of the app's ports, volumes, checks, or labels for other programs.
// Its timeout may be 0.
func (r *Run) OneOff(id string, command []string, timeout time.Duration) (*Run, error) {
	app := deepCopy(r.App)
	app.ID, app.Instances, app.Dependencies, app.Residency = id, 1, nil, nil
	app.HealthChecks, app.ReadinessChecks, app.Check = nil, nil, nil
	app.PortDefinitions, app.RequirePorts = nil, false
	app.UnreachableStrategy = &UnreachableStrategy{Disabled: true}
	switch {
	case app.Cmd == "":
		app.Args = command
	case len(command) == 1:
		app.Cmd = command[0]
	default:
		app.Cmd = ShellWords(command)
	}
	if c := app.Container; c != nil {
		c.PortMappings, c.Volumes = nil, slices.DeleteFunc(c.Volumes, func(v Volume) bool { return v.Secret == "" })
		if c.Docker != nil {
			c.Docker.Parameters = slices.DeleteFunc(c.Docker.Parameters, func(p DockerParameter) bool { return slices.Contains(notForOneOffs, p.Key) })
		}
	}
	labels := map[string]string{}
	maps.Copy(labels, app.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return !strings.HasPrefix(key, LabelPrefix) || key == drainLabel || slices.Contains(jobLabels, key)
	})
	// A default for the cluster must not have the command run twice.
	labels[modeLabel], labels[retriesLabel] = jobMode, "0"
	if timeout > 0 {
		labels[timeoutLabel] = timeout.String()
	}
	app.Labels = labels
	return NewRun(app, nil)
}

// ShellWords returns the text from which a shell reads exactly these words.
func ShellWords(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+@%"
	quoted := make([]string, len(words))
	for n, word := range words {
		if quoted[n] = word; word == "" || strings.Trim(word, plain) != "" {
			quoted[n] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
