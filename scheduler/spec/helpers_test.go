package spec_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	csiVolume      = `{"containerPath":"/d","mode":"RW","external":{"name":"v","provider":"csi","options":{"pluginName":"p","capability":{"accessMode":"SINGLE_NODE_WRITER","accessType":"mount","fsType":"xfs"},"nodeStageSecret":{"k":"/store/key"}}}}`
	dvdiVolume     = `{"containerPath":"d","mode":"RW","external":{"name":"v","provider":"dvdi","options":{"dvdi/driver":"rexray"}}}`
	podMount       = `"volumeMounts":[{"name":"v","mountPath":"data"}]`
	podPersistent  = `"volumes":[{"name":"v","persistent":{"size":10}}]`
	residentFields = `"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}`
	singleInstance = `"labels":{"MARATHON_SINGLE_INSTANCE_APP":"true"},"upgradeStrategy":{"minimumHealthCapacity":0,"maximumOverCapacity":0}`
)

// mustRun parses an app or pod for a cluster with a role of its own and every feature.
func mustRun(t *testing.T, body string) *spec.Run {
	t.Helper()
	options := marathon.Options{MesosRole: "prod", Features: []string{marathon.FeatureSecrets, marathon.FeatureGPUs, marathon.FeatureExternalVolumes}}
	run, _, err := marathon.ParseApp([]byte(body), "", nil, options)
	if strings.Contains(body, `"containers"`) {
		run, _, err = marathon.ParsePod([]byte(body), "", options)
	}
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return run
}

// appWith returns a minimal app. Fields that are repeated override its own.
func appWith(fields string) string { return join(`{"id":"/a","cmd":"x"`, fields) }

// podWith returns a minimal pod with these fields in its container and beside it.
func podWith(containerFields, fields string) string {
	return join(`{"id":"/p","containers":[`+join(`{"name":"c","resources":{}`, containerFields)+`]`, fields)
}

func join(open, fields string) string {
	if fields == "" {
		return open + "}"
	}
	return open + "," + fields + "}"
}

func testHash(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

func withVolumes(volumes string) string {
	return `"container":{"type":"MESOS","volumes":[` + volumes + `]}`
}

func persistent(fields string) string {
	return appWith(withVolumes(`{"containerPath":"d","mode":"RW","persistent":` + join(`{"size":5`, fields) + `}`))
}

func edited(body, from, to string) string { return strings.Replace(body, from, to, 1) }
