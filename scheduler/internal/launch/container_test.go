package launch_test

import (
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestDockerOnABridge(t *testing.T) {
	task := launchApp(t, `"networks":[{"mode":"container/bridge"}],"container":{
		"docker":{"image":"i","privileged":true,"parameters":[{"key":"k","value":"v"}]},
		"portMappings":[{"containerPort":80,"protocol":"udp,tcp","name":"www"},{"containerPort":0,"hostPort":99}],
		"volumes":[{"containerPath":"/c","hostPath":"/h","mode":"RO"}]}`)
	wantJSON(t, task.Container, `{"type":"DOCKER","network_infos":null,"volumes":[{"mode":"RO","container_path":"/c","host_path":"/h"}],
		"docker":{"image":"i","network":"BRIDGE","privileged":true,"force_pull_image":false,
		"parameters":[{"key":"k","value":"v"},{"key":"label","value":"MESOS_TASK_ID=`+appTask+`"}],
		"port_mappings":[{"host_port":31000,"container_port":80,"protocol":"udp"},{"host_port":31000,"container_port":80,"protocol":"tcp"},
		{"host_port":99,"container_port":99,"protocol":"tcp"}]}}`)
	wantJSON(t, environment(t, task.Command, "PORT", "MARATHON_APP_DOCKER"), `{"MARATHON_APP_DOCKER_IMAGE":"i",
		"PORT":"31000","PORTS":"31000,99","PORT0":"31000","PORT1":"99","PORT_80":"31000","PORT_WWW":"31000","PORT_99":"99"}`)
	wantJSON(t, task.Discovery.Ports.Ports[2], `{"number":99,"protocol":"tcp","labels":{"labels":[{"key":"network-scope","value":"host"}]}}`)
}

func TestDockerOnAUserNetwork(t *testing.T) {
	c := launchApp(t, `"networks":[{"name":"n"}],"container":{"docker":{"image":"i"},"portMappings":[{"containerPort":80}]}`).Container
	if c.Docker.GetNetwork() != mesos.ContainerInfo_DockerInfo_USER || c.Docker.PortMappings != nil || c.NetworkInfos[0].GetName() != "n" {
		t.Error(c)
	}
}

func TestMesosContainerOnTwoNetworks(t *testing.T) {
	task := launchApp(t, `"tty":true,"networks":[{"name":"n","labels":{"k":"v"}},{"name":"m"}],"secrets":{"s":{"source":"registry"}},
		"container":{"type":"MESOS","docker":{"image":"i","forcePullImage":true,"pullConfig":{"secret":"s"}},
		"linuxInfo":{"seccomp":{"profileName":"p"},"ipcInfo":{"mode":"PRIVATE","shmSize":16}},
		"portMappings":[{"containerPort":1025},{"containerPort":81,"hostPort":0,"networkNames":["m"]},{"containerPort":0,"networkNames":["n"]}]}`)
	wantJSON(t, task.Container, `{"type":"MESOS","volumes":null,"tty_info":{},
		"mesos":{"image":{"type":"DOCKER","cached":false,"docker":{"name":"i","config":{"type":"REFERENCE","reference":{"name":"registry"}}}}},
		"linux_info":{"seccomp":{"profile_name":"p","unconfined":false},"ipc_mode":"PRIVATE","shm_size":16},
		"network_infos":[{"ip_addresses":[{}],"name":"n","labels":{"labels":[{"key":"k","value":"v"}]},"port_mappings":null},
		{"ip_addresses":[{}],"name":"m","port_mappings":[{"host_port":31001,"container_port":81,"protocol":"tcp"}]}]}`)
	wantJSON(t, environment(t, task.Command, "PORT"), `{"PORT":"31001","PORTS":"31001,1026",
		"PORT0":"1025","PORT1":"31001","PORT2":"1026","PORT_1025":"1025","PORT_81":"31001","PORT_1026":"1026"}`)
	on := func(number, network string) string {
		return `{"number":` + number + `,"protocol":"tcp","labels":{"labels":[{"key":"network-name","value":"` + network + `"},{"key":"network-scope","value":"container"}]}}`
	}
	wantJSON(t, slices.Delete(task.Discovery.Ports.Ports, 2, 3), "["+on("1025", "n")+","+on("1025", "m")+","+on("1026", "n")+"]")
}

func TestBridgeName(t *testing.T) {
	run := parse(t, `"cmd":"x","networks":[{"mode":"container/bridge"}],"container":{"type":"MESOS"}`)
	for name, want := range map[string]string{"": "mesos-bridge", "mine": "mine"} {
		task := decode(t, build(run, launch.Config{BridgeName: name}, site(run)))[0].Launch.TaskInfos[0]
		if got := task.Container.NetworkInfos[0].GetName(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSecretAndDVDIVolumes(t *testing.T) {
	task := launchApp(t, `"cmd":"x","secrets":{"s":{"source":"key"}},"container":{"type":"MESOS","volumes":[{"containerPath":"k","secret":"s"},
		{"containerPath":"d","mode":"RW","external":{"name":"v","provider":"dvdi","size":5,"options":{"dvdi/driver":"rexray","dvdi/iops":"150"}}}]}`)
	wantJSON(t, task.Container.Volumes, `[
		{"mode":"RO","container_path":"k","source":{"type":"SECRET","secret":{"type":"REFERENCE","reference":{"name":"key"}}}},
		{"mode":"RW","container_path":"d","source":{"type":"DOCKER_VOLUME","docker_volume":{"driver":"rexray","name":"v",
		"driver_options":{"parameter":[{"key":"iops","value":"150"},{"key":"size","value":"5"}]}}}}]`)
}

func TestPod(t *testing.T) {
	run := parse(t, `"user":"pod","labels":{"p":"1"},"environment":{"A":"pod","B":"pod","HOST":"mine"},"networks":[{"name":"n"}],
		"volumes":[{"name":"tmp"},{"name":"etc","host":"/etc"},{"name":"data","persistent":{"size":10}}],
		"containers":[
		{"name":"one","resources":{"cpus":0.5,"mem":64},"exec":{"command":{"argv":["ls"]}},"environment":{"B":"one"},"labels":{"c":"2"},
		 "endpoints":[{"name":"my-web","containerPort":80,"hostPort":0}],"healthCheck":{"http":{"endpoint":"my-web"}},
		 "lifecycle":{"killGracePeriodSeconds":1.5},
		 "volumeMounts":[{"name":"tmp","mountPath":"t"},{"name":"etc","mountPath":"e","readOnly":true},{"name":"data","mountPath":"d"}]},
		{"name":"two","user":"two","resources":{"cpus":1,"mem":16},"image":{"kind":"DOCKER","id":"i"},"exec":{"command":{"argv":["-v"]}}}]`)
	at := site(run)
	// Neither piece of cpus is enough for the second container.
	at.Shares[0].Amount -= 700
	at.Shares = append(at.Shares, launch.Share{Resource: &mesos.Resource{Name: "cpus"}, Kind: offers.CPUs, Amount: 700})
	group := decode(t, build(run, config, at))[2].LaunchGroup
	executor, one, two := group.Executor, group.TaskGroup.Tasks[0], group.TaskGroup.Tasks[1]

	wantJSON(t, []string{text(executor.Resources), text(one.Resources), text(two.Resources)},
		`["cpus:0.1 mem:32 disk:10 ports:31000-31000 disk:10","cpus:0.5 mem:64","cpus:0.3 mem:16 cpus:0.7"]`)
	executor.Resources = nil
	wantJSON(t, &executor, `{"type":"DEFAULT","executor_id":{"value":"instance-a_b.`+uuid+`"},"framework_id":{"value":"fw"},"resources":null,
		"labels":{"labels":[{"key":"p","value":"1"}]},"container":{"type":"MESOS","volumes":null,
		"network_infos":[{"ip_addresses":null,"name":"n","port_mappings":[{"host_port":31000,"container_port":80,"protocol":"tcp"}]}]}}`)
	wantJSON(t, environment(t, one.Command, "A", "B", "HOST", "E", "MESOS", "MARATHON_C", "MARATHON_APP_LABELS"), `{
		"A":"pod","B":"one","HOST":"node","ENDPOINT_MY_WEB":"80","EP_HOST_MY_WEB":"31000","EP_CONTAINER_MY_WEB":"80","EKIDEN_INSTANCE_INDEX":"7",
		"MESOS_TASK_ID":"`+instance+`.one.2","MESOS_EXECUTOR_ID":"instance-a_b.`+uuid+`","MARATHON_APP_LABELS":"C P","MARATHON_CONTAINER_ID":"one",
		"MARATHON_CONTAINER_RESOURCE_CPUS":"0.5","MARATHON_CONTAINER_RESOURCE_MEM":"64.0","MARATHON_CONTAINER_RESOURCE_DISK":"0.0","MARATHON_CONTAINER_RESOURCE_GPUS":"0"}`)
	wantJSON(t, one.Container, `{"type":"MESOS","network_infos":null,"linux_info":{"share_cgroups":false},"volumes":[
		{"mode":"RW","container_path":"t","source":{"type":"SANDBOX_PATH","sandbox_path":{"type":"PARENT","path":"volumes/tmp"}}},
		{"mode":"RO","container_path":"e","host_path":"/etc"},
		{"mode":"RW","container_path":"d","source":{"type":"SANDBOX_PATH","sandbox_path":{"type":"PARENT","path":"data"}}}]}`)
	wantJSON(t, []string{one.Name, one.Command.GetUser(), one.Command.GetValue(), two.TaskID.Value, two.Command.GetUser(), two.Command.GetValue()},
		`["one","pod","ls","`+instance+`.two.2","two",""]`)
	if one.HealthCheck.HTTP.Port != 80 || one.KillPolicy.GracePeriod.Nanoseconds != 1.5e9 || len(one.Discovery.Ports.Ports) != 1 || len(two.Discovery.Ports.Ports) != 0 {
		t.Error(one.HealthCheck, one.KillPolicy, one.Discovery, two.Discovery)
	}
}
