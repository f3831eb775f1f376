package backup

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Summary counts what a state holds.
type Summary struct {
	FrameworkID   string `json:"frameworkId"`
	FrameworkName string `json:"frameworkName"`
	Role          string `json:"role"`
	User          string `json:"user"`
	Takeover      bool   `json:"takeover"`

	Groups   int `json:"groups"`
	Apps     int `json:"apps"`
	Pods     int `json:"pods"`
	Versions int `json:"versions"`
	// Tasks counts those that have not ended, and Deployments those in progress.
	Tasks       int `json:"tasks"`
	Volumes     int `json:"volumes"`
	Deployments int `json:"deployments"`
	// AccessTokens is left out of the text.
	AccessTokens int `json:"accessTokens,omitempty"`
}

// Summarize counts a view's records.
func Summarize(view *state.View) Summary {
	f := view.Framework()
	s := Summary{FrameworkID: f.ID, FrameworkName: f.Name, Role: f.Role, User: f.User, Takeover: f.Takeover, AccessTokens: view.NumAccessTokens()}
	for run := range view.Runs(spec.Root) {
		if run.App != nil {
			s.Apps++
		} else {
			s.Pods++
		}
	}
	for record := range view.Records() {
		s.count(record)
	}
	return s
}

func (s *Summary) count(record state.Record) {
	switch r := record.(type) {
	case *state.Group:
		if r.ID != spec.Root {
			s.Groups++
		}
	case *state.Definition, *state.Scaling:
		s.Versions++
	case *state.Deployment:
		if r.Outcome == state.InProgress {
			s.Deployments++
		}
	case *state.Instance:
		for _, task := range r.Tasks {
			if !state.Terminal(task.State) {
				s.Tasks++
			}
		}
		if r.Reservation != nil && !r.Reservation.Release {
			s.Volumes += len(r.Reservation.Volumes)
		}
	}
}

func (s Summary) String() string {
	return fmt.Sprintf("groups %d, apps %d, pods %d, versions %d, tasks %d, volumes %d, deployments in progress %d",
		s.Groups, s.Apps, s.Pods, s.Versions, s.Tasks, s.Volumes, s.Deployments)
}
