package scheduler

import (
	"errors"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/audit"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxAccessTokens also bounds the audit trail, in which each has room of its own.
const maxAccessTokens = 1000

// The refusals of commands on access tokens, besides ErrConflict and ErrNotFound.
var (
	ErrTooManyAccessTokens = fmt.Errorf("there are %d tokens already; revoke those that have expired", maxAccessTokens)
	ErrLastAccessToken     = errors.New("without any token this server would be open to everybody; give it --http_credentials first")
)

// CreateAccessToken stores a token under a name that is free.
type CreateAccessToken struct {
	Token state.AccessToken
}

func (t CreateAccessToken) handle(c *Core) {
	switch records := c.step.State; {
	case records.AccessToken(t.Token.Name) != nil:
		c.reply(Reply{Err: fmt.Errorf("the name '%s' %w", t.Token.Name, ErrConflict)})
	case records.NumAccessTokens() >= maxAccessTokens:
		c.reply(Reply{Err: ErrTooManyAccessTokens})
	default:
		c.step.Put(&t.Token)
		c.reply(Reply{})
	}
}

// RevokeAccessToken removes a token. With KeepLast it refuses to remove the only one.
type RevokeAccessToken struct {
	Name     string
	KeepLast bool `json:",omitempty"`
}

func (t RevokeAccessToken) handle(c *Core) {
	switch token := c.step.State.AccessToken(t.Name); {
	case token == nil:
		c.reply(Reply{Err: deploy.NotFound("token", t.Name)})
	case t.KeepLast && c.step.State.NumAccessTokens() == 1:
		c.reply(Reply{Err: ErrLastAccessToken})
	default:
		c.step.Remove(token)
		audit.Retire(c.step, token.Caller())
		c.reply(Reply{})
	}
}

// Audit adds an entry to the audit trail. The core sets its Number and Book.
type Audit struct {
	Entry state.AuditEntry
}

func (a Audit) handle(c *Core) {
	audit.Add(c.step, a.Entry)
	c.reply(Reply{})
}

// Sequel returns the command, or nil, that is to follow the one with this reply. Both are stored together.
// It runs on the core's goroutine.
type Sequel func(*Reply) Command

func (CreateAccessToken) command() {}
func (RevokeAccessToken) command() {}
func (Audit) command()             {}
