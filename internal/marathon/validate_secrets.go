package marathon

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// checkSecretUses refuses what no value could make launchable. A secret that is only not set yet makes the app wait.
// So does any fault in what is imported, whose tasks are then taken over and left running.
func (o Options) checkSecretUses(at *site, run *spec.Run) {
	if len(run.Secrets()) == 0 || o.Imported || o.launchesNothing(run) {
		return
	}
	resolvable := !run.DockerEngine() && (o.Offline || !o.OwnSecrets || slices.Contains(o.Features, FeatureSecrets))
	for _, use := range run.SecretUses() {
		at := at.field("secrets").field(use.Name)
		switch held := o.HoldsSecret != nil && o.HoldsSecret(use.ID); {
		case resolvable && !held:
		case use.ID == "":
			at.field("source").fail("must name a secret in %s or in a group above it", spec.Parent(run.ID))
		case use.Unwritable != "":
			at.fail("%s", use.Unwritable)
		}
	}
}
