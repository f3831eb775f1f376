// Package cli holds the client commands, which work over /v2 and /ekiden/v1.
// docs/reference/cli.md is their manual.
//
// A read is repeated through a change of leader. A write is repeated only if it
// surely had no effect. Interrupting a command never changes a deployment.
package cli

import (
	"errors"
	"fmt"
)

// Commands is a part of a kong command line. Running one needs a
// context.Context and a *Terminal to be bound.
type Commands struct {
	Validate  validateCommand  `cmd:"" group:"Definitions" help:"Check definition files, without a server."`
	Plan      planCommand      `cmd:"" group:"Definitions" help:"Show what apply would change and restart."`
	Apply     applyCommand     `cmd:"" group:"Definitions" help:"Deploy definition files, and wait for the outcome."`
	Scale     scaleCommand     `cmd:"" group:"Definitions" help:"Set the number of instances of an app or pod."`
	Restart   restartCommand   `cmd:"" group:"Definitions" help:"Replace every instance of an app or pod."`
	Rebalance rebalanceCommand `cmd:"" group:"Definitions" help:"Spread the instances of an app or pod over the agents again."`
	Delete    deleteCommand    `cmd:"" group:"Definitions" help:"Delete an app or pod with its persistent volumes, or a group."`
	Volumes   volumesCommand   `cmd:"" group:"Definitions" help:"List persistent volumes, or destroy those that are not in use."`
	Secret    secretCommand    `cmd:"" group:"Definitions" help:"Set, list and delete secrets, or rotate their key."`
	Quota     quotaCommand     `cmd:"" group:"Definitions" help:"Set, list and delete the quotas of groups."`

	Run  runCommand  `cmd:"" group:"Jobs" help:"Run a job now, or a command with an app's image and environment."`
	Runs runsCommand `cmd:"" group:"Jobs" help:"List recent runs with their outcomes, or print the output of one."`

	Wait     waitCommand     `cmd:"" group:"Releases" help:"Wait for the outcome of a deployment."`
	Promote  promoteCommand  `cmd:"" group:"Releases" help:"Let a deployment go on past its canaries."`
	Rollback rollbackCommand `cmd:"" group:"Releases" help:"Undo a deployment, or return to an earlier version."`
	Pause    pauseCommand    `cmd:"" group:"Releases" help:"Hold a deployment where it is."`
	Resume   resumeCommand   `cmd:"" group:"Releases" help:"Let a paused deployment go on."`
	Cancel   cancelCommand   `cmd:"" group:"Releases" help:"End a deployment where it is, without undoing it."`

	Status      statusCommand      `cmd:"" group:"Inspection" help:"Show the cluster, a group, an app, a pod or a deployment."`
	Explain     explainCommand     `cmd:"" group:"Inspection" help:"Say why an app or pod is not running."`
	Deployments deploymentsCommand `cmd:"" group:"Inspection" help:"List deployments, with their outcomes."`
	Diff        diffCommand        `cmd:"" group:"Inspection" help:"Compare two versions of an app or pod."`
	Logs        logsCommand        `cmd:"" group:"Inspection" help:"Print the output of tasks."`
	Events      eventsCommand      `cmd:"" group:"Inspection" help:"Print events as they happen."`

	Agents  agentsCommand  `cmd:"" group:"Machines" help:"List the agents and their free resources, or show one host."`
	Drain   drainCommand   `cmd:"" group:"Machines" help:"Move everything off a host, each replacement healthy first."`
	Undrain undrainCommand `cmd:"" group:"Machines" help:"Let a drained host take instances again."`
	Kill    killCommand    `cmd:"" group:"Machines" help:"Kill one task, which is then relaunched."`
	Top     topCommand     `cmd:"" group:"Machines" help:"Show the cpu and memory in use against what was requested."`

	Token  tokenCommand  `cmd:"" group:"Access" help:"Create, list or revoke the tokens that teams and tools use."`
	Whoami whoamiCommand `cmd:"" group:"Access" help:"Show who the server takes you for, and what you may do."`
	Audit  auditCommand  `cmd:"" group:"Access" help:"List who changed what, and what was refused."`

	Completion completionCommand `cmd:"" help:"Print the completion script for bash, zsh or fish."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

// The exit codes, besides 1 for any other failure.
const (
	exitNotReleased = 2
	exitDrift       = 2
	exitProblems    = 2
	exitNotDrained  = 2
	exitUndecided   = 3
	// exitUsage is the code that the other commands have for a bad flag.
	exitUsage = 112
)

// exitError is an error with an exit code of its own. It is a kong.ExitCoder.
type exitError struct {
	error
	code int
}

func (e exitError) ExitCode() int { return e.code }

func exitf(code int, format string, args ...any) error {
	return exitError{errors.New(oneLine(fmt.Sprintf(format, args...))), code}
}

func usagef(format string, args ...any) error { return exitf(exitUsage, format, args...) }
