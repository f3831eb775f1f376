package command

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The exit codes. Those from 100 up are Marathon's for the same trouble.
const (
	exitFailure          = 1
	exitIncomplete       = 2
	exitStore            = 100
	exitLostLeadership   = 103
	exitSteppedDown      = 105
	exitMesosRefused     = 106
	exitNoFrameworkID    = 108
	exitFrameworkRemoved = 110
	exitCannotListen     = 111
	exitBadFlag          = 112
)

var errCannotListen = errors.New("cannot listen")

var exitCodes = []struct {
	cause error
	code  int
}{
	{node.ErrSteppedDown, exitSteppedDown},
	{election.ErrNotLeader, exitLostLeadership},
	{scheduler.ErrNoFrameworkID, exitNoFrameworkID},
	{node.ErrNamesake, exitNoFrameworkID},
	{mesosclient.ErrFrameworkRemoved, exitFrameworkRemoved},
	{commit.ErrRival, exitMesosRefused},
	{migrate.ErrMarathonSubscribed, exitMesosRefused},
	{errCannotListen, exitCannotListen},
	{store.ErrDamaged, exitStore},
	{store.ErrNewerFormat, exitStore},
	{store.ErrMarathonState, exitStore},
	{store.ErrRewound, exitStore},
	{store.ErrInUse, exitStore},
	{state.ErrNewerFormat, exitStore},
	{zkconn.ErrNoAuth, exitStore},
}

func exitCode(err error) int {
	var coded kong.ExitCoder
	switch {
	case err == nil:
		return 0
	case errors.As(err, &coded):
		return coded.ExitCode()
	}
	for _, known := range exitCodes {
		if errors.Is(err, known.cause) {
			return known.code
		}
	}
	if errors.As(err, new(*mesosclient.Refusal)) || errors.As(err, new(*mesosclient.StatusError)) {
		return exitMesosRefused
	}
	return exitFailure
}

// badFlag is a mistake on the command line.
type badFlag struct{ error }

func badFlagf(format string, args ...any) error { return badFlag{fmt.Errorf(format, args...)} }

func (badFlag) ExitCode() int { return exitBadFlag }
