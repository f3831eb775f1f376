// Package wire holds the bodies of the /ekiden/v1 API, for the server and its
// clients. docs/reference/api.md describes the routes.
package wire

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// ReportsPath is where members post a scheduler.Report to the leader.
const ReportsPath = "/ekiden/v1/reports"

// Error is the body of every refusal, under /v2 too.
type Error struct {
	Message string        `json:"message"`
	Details []spec.Detail `json:"details,omitempty"`
	// Deployments hold the locks that caused a 409.
	Deployments []marathon.Ref `json:"deployments,omitempty"`
}

// Page is part of a list. Total counts everything that matched.
type Page[T any] struct {
	Total int `json:"total"`
	Items []T `json:"items"`
}

// PresencePath is where a standby holds a connection to the leader, so as to learn at once of its end.
// The answer's ProcessHeader has the fingerprint of the process, and its empty body lasts as long as that does.
const (
	PresencePath  = "/ekiden/v1/presence"
	ProcessHeader = "Ekiden-Process"
)
