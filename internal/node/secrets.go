package node

import (
	"context"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// keyPoll is how often the key file is read.
const keyPoll = time.Second

// watchKeys reloads the key file, and says on any member when it would not do for a leader.
func (n *Node) watchKeys(ctx context.Context) {
	var said string
	var checked struct {
		keys    []string
		inUse   string
		secrets int
		fault   error
	}
	for tick := time.Tick(keyPoll); ; {
		keyring := n.config.API.Keyring
		fault := keyring.Reload()
		keys, view := keyring.Keys(), n.shown.get().view
		n.keys.update(func(last *[]string) { *last = keys })
		if view != nil && (checked.fault != nil || !slices.Equal(keys, checked.keys) || view.SecretKey() != checked.inUse || view.NumSecrets() != checked.secrets) {
			checked.keys, checked.inUse, checked.secrets, checked.fault = keys, view.SecretKey(), view.NumSecrets(), keyring.Check(view)
		}
		switch {
		case fault != nil && fault.Error() != said:
			said = fault.Error()
			n.log.Error("--secrets_key_file cannot be read, so the keys stay as they were", "err", fault)
		case fault == nil && checked.fault != nil && checked.fault.Error() != said:
			said = checked.fault.Error()
			n.log.Error("while this member leads, apps that use these secrets are neither launched nor replaced", "err", checked.fault)
		case fault == nil && checked.fault == nil && said != "":
			said = ""
			n.log.Info("--secrets_key_file is in order again", "keys", strings.Join(keys, ","))
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (t *term) followKeys(ctx context.Context) error {
	for range t.keys.follow(ctx) {
		if t.tellKeys(ctx) != nil {
			break
		}
	}
	return nil
}

// announceKeys returns once the core knows of the keys that the member has now.
func (n *Node) announceKeys(ctx context.Context) error {
	if now := n.shown.get(); now.cluster.TakesWrites() {
		return now.term.tellKeys(ctx)
	}
	return election.ErrNotLeader
}

// tellKeys tells the core what this member can open, if that has changed.
func (t *term) tellKeys(ctx context.Context) error {
	t.toldKeys.Lock()
	defer t.toldKeys.Unlock()
	keyring := t.config.API.Keyring
	if slices.Equal(keyring.Keys(), t.toldKeys.keys) {
		return nil
	}
	survey := keyring.Survey(t.shown.get().view)
	if len(survey.Damaged) > 0 {
		t.log.Error("secrets are damaged in the store, and must be set again", "secrets", survey.Damaged)
	}
	err := t.tell(ctx, t.requests, survey)
	if err == nil {
		t.toldKeys.keys = survey.Keys
	}
	return err
}

// hideSecrets keeps values that come back from Mesos out of the core, and so out of the store, events and recordings.
func (t *term) hideSecrets(view *state.View, status *mesos.TaskStatus) {
	// The Docker executor puts the output of `docker inspect` there, with every variable.
	if status.Data = nil; status.GetMessage() == "" || view.NumSecrets() == 0 {
		return
	}
	ref, _ := spec.ParseTaskID(status.TaskID.Value)
	if instance := view.Instance(ref.Instance); instance != nil {
		if run := view.RunAt(instance.RunID, instance.Version); run != nil {
			status.Message = new(t.config.API.Keyring.Hide(view, run, *status.Message))
		}
	}
}
