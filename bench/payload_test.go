package bench

import (
	"maps"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/mesosclient"
)

// Field numbers from Mesos's protocol, named message first.
const (
	callAccept, acceptOperations   = 4, 2
	operationType, operationLaunch = 1, 2
	launchTasks                    = 1
	taskCommand, taskLabels        = 7, 10
)

func withField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// productionTasks launches the workload's tasks with their resources, variables and labels, and ignores constraints.
// What an app's tasks share is marshalled before the clock starts.
func productionTasks(b *testing.B, w production) launcher {
	var appOf []int
	shared := make([][]byte, w.apps())
	for n := range shared {
		shared[n], appOf = sharedFields(b, w, n), append(appOf, slices.Repeat([]int{n}, w.instances(n))...)
	}
	var launch []byte
	return func(offer *mesos.Offer, first, count int) mesosclient.Call {
		launch = launch[:0]
		for i := range count {
			// The prime mixes large tasks with small ones, so that any 20 fit an agent.
			n := appOf[(first+i)*7919%len(appOf)]
			cpus, mem := w.resources(n)
			task := referenceTask(offer, first+i, i, resources.NewCPUs(cpus).Resource, resources.NewMemory(mem).Resource)
			own, _ := task.Marshal() // fails only if a required field is unset
			launch = protowire.AppendVarint(protowire.AppendTag(launch, launchTasks, protowire.BytesType), uint64(len(own)+len(shared[n])))
			launch = append(append(launch, own...), shared[n]...)
		}
		operation := protowire.AppendVarint(protowire.AppendTag(nil, operationType, protowire.VarintType), uint64(mesos.Offer_Operation_LAUNCH))
		return mesosclient.Call{Message: accept(offer), Extra: withField(nil, callAccept, withField(nil, acceptOperations, withField(operation, operationLaunch, launch)))}
	}
}

// sharedFields has the variables that a task gets for its labels, its resources and its address too.
func sharedFields(b *testing.B, w production, n int) []byte {
	env, labels := w.env(n), new(mesos.Labels)
	for key, value := range w.labels(n) {
		env["MARATHON_APP_LABEL_"+key] = value
		labels.Labels = append(labels.Labels, mesos.Label{Key: key, Value: &value})
	}
	env["MARATHON_APP_LABELS"] = strings.Join(slices.Sorted(maps.Keys(w.labels(n))), " ")
	for name := range strings.FieldsSeq(`HOST PORT PORT0 PORTS PORT_DEFAULT MESOS_TASK_ID EKIDEN_INSTANCE_INDEX MARATHON_APP_ID MARATHON_APP_VERSION
		MARATHON_APP_RESOURCE_CPUS MARATHON_APP_RESOURCE_MEM MARATHON_APP_RESOURCE_DISK MARATHON_APP_RESOURCE_GPUS`) {
		env[name] = w.id(n)
	}
	command := mesos.CommandInfo{Value: new("serve"), Environment: new(mesos.Environment)}
	for name, value := range env {
		command.Environment.Variables = append(command.Environment.Variables, mesos.Environment_Variable{Name: name, Value: &value})
	}
	commandField, err := command.Marshal()
	must(b, err)
	labelsField, err := labels.Marshal()
	must(b, err)
	return withField(withField(nil, taskCommand, commandField), taskLabels, labelsField)
}
