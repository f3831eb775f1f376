package marathon

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type refusal struct{ body, path, text string }

// malformedBodies break the schema, and invalidBodies a rule. Each has exactly one fault.
var malformedBodies = []refusal{
	{podWith("", `"user":""`), "/user", "empty"},
	{appWith(`"id":5`), "/id", "a string"},
	{appWith(`"cmd":""`), "/cmd", "empty"},
	{appWith(`"cmd":"a\u0000b"`), "/cmd", "NUL"},
	{appWith(`"env":{"A":"\u0000"}`), "/env/A", "NUL"},
	{appWith(`"labels":{"\u0000":""}`), "/labels", "NUL"},
	{podWith(`"exec":{"command":{"argv":["\u0000"]}}`, ""), "/containers(0)/exec/command/argv(0)", "NUL"},
	{appWith(`"cpus":0`), "/cpus", "at least 0.001"},
	{appWith(`"mem":"1"`), "/mem", "a number"},
	{appWith(`"mem":1e16`), "/mem", "at most"},
	{appWith(`"instances":-1`), "/instances", "at least 0"},
	{appWith(`"instances":1.5`), "/instances", "whole"},
	{appWith(`"instances":1000001`), "/instances", "at most 1000000"},
	{appWith(`"backoffFactor":0.5`), "/backoffFactor", "at least 1"},
	{appWith(`"requirePorts":1`), "/requirePorts", "true or false"},
	{appWith(`"args":"x"`), "/args", "a list"},
	{appWith(`"args":[null]`), "/args(0)", "a string"},
	{appWith(`"labels":{"a":1}`), "/labels/a", "a string"},
	{appWith(`"env":{"A":1}`), "/env/A", "a string or"},
	{appWith(`"env":{"A":{}}`), "/env/A/secret", "required"},
	{appWith(`"acceptedResourceRoles":[]`), "/acceptedResourceRoles", "empty"},
	{appWith(`"upgradeStrategy":{"minimumHealthCapacity":1}`), "/upgradeStrategy/maximumOverCapacity", "required"},
	{appWith(`"upgradeStrategy":{"minimumHealthCapacity":2,"maximumOverCapacity":0}`), "/upgradeStrategy/minimumHealthCapacity", "at most 1"},
	{appWith(`"unreachableStrategy":"never"`), "/unreachableStrategy", "disabled"},
	{appWith(`"resourceLimits":{"cpus":"all"}`), "/resourceLimits/cpus", "unlimited"},
	{appWith(`"killSelection":"RANDOM"`), "/killSelection", "one of"},
	{appWith(`"portDefinitions":[{},{"name":"Web"}]`), "/portDefinitions(1)/name", "lower-case"},
	{appWith(`"ports":[65536]`), "/ports(0)", "65535"},
	{appWith(`"container":{"docker":{}}`), "/container/docker/image", "required"},
	{appWith(`"fetch":[{"uri":"` + strings.Repeat("x", 1025) + `"}]`), "/fetch(0)/uri", "1024"},
	{appWith(`"version":"now"`), "/version", "a time"},
	{`{"id":"p","containers":[]}`, "/containers", "empty"},
	{`{"id":"p","containers":[{"name":"c"}]}`, "/containers(0)/resources", "required"},
	{podWith(`"name":"_app"`, ""), "/containers(0)/name", "lower-case"},
	{podWith("", `"executorResources":{"mem":1}`), "/executorResources/mem", "at least 32"},
}

const (
	twoNetworks    = `"networks":[{"name":"m"},{"name":"n"}]`
	dockerImage    = `"container":{"docker":{"image":"i"}}`
	singleInstance = `"labels":{"MARATHON_SINGLE_INSTANCE_APP":"true"},"upgradeStrategy":{"minimumHealthCapacity":0,"maximumOverCapacity":0}`
	rollingUpgrade = `"upgradeStrategy":{"minimumHealthCapacity":0,"maximumOverCapacity":1}`
	volume0        = "/container/volumes(0)"
)

func persistent(fields string) string {
	return appWith(withVolumes(`{"containerPath":"d","mode":"RW","persistent":` + join(`{"size":5`, fields) + `}`))
}

func edited(body, from, to string) string { return strings.Replace(body, from, to, 1) }

var invalidBodies = []refusal{
	{`{"cmd":"x"}`, "/id", "required"},
	{appWith(`"id":"/"`), "/id", "root"},
	{appWith(`"id":"a_b"`), "/id", "lower-case"},
	{appWith(`"id":"a\n"`), "/id", "lower-case"},
	{appWith(`"id":"a/tasks"`), "/id", "must not end"},
	{appWith(`"id":"` + strings.Repeat("a", 198) + `"`), "/id", "task id"},
	{appWith(`"dependencies":["B"]`), "/dependencies(0)", "lower-case"},
	{`{"id":"a"}`, "/cmd", "is required"},
	{`{"id":"a","container":{"type":"MESOS"}}`, "/cmd", "is required"},
	{appWith(`"args":["y"]`), "/", "combined with args"},
	{appWith(`"executor":"a//b"`), "/executor", "path"},
	{appWith(`"gpus":1,` + dockerImage), "/", "Mesos containerizer"},
	{appWith(`"resourceLimits":{"mem":127}`), "/resourceLimits/mem", "requested"},
	{appWith(`"env":{"":"x"}`), "/env", "empty name"},
	{appWith(`"env":{"A":{"secret":"s"}}`), "/env/A/secret", "secrets"},
	{appWith(`"secrets":{"":{"source":"s"}}`), "/secrets", "empty name"},
	{appWith(`"fetch":[{"uri":"http://user:hunter2@h.test/a b"}]`), "/fetch(0)/uri", "URI"},
	{appWith(`"fetch":[{"uri":"a%2"}]`), "/fetch(0)/uri", "URI"},
	{appWith(`"acceptedResourceRoles":["other"]`), "/acceptedResourceRoles", "prod"},
	{appWith(`"unreachableStrategy":{"inactiveAfterSeconds":1}`), "/unreachableStrategy/inactiveAfterSeconds", "expunge"},
	{appWith(singleInstance + `,"instances":2`), "/instances", "at most 1"},
	{appWith(singleInstance + "," + rollingUpgrade), "/upgradeStrategy/maximumOverCapacity", "must be 0"},
	{appWith(`"labels":{"DCOS_MIGRATION_API_VERSION":"v1"}`), "/", "DCOS_MIGRATION_API_PATH"},

	{appWith(`"uris":["a"],"fetch":[{"uri":"b"}]`), "/uris", "fetch"},
	{appWith(`"ports":[1],"portDefinitions":[{"port":2}]`), "/", "disagree"},
	{appWith(`"ports":[1],"ipAddress":{"networkName":"n"}`), "/", "ipAddress"},
	{appWith(`"networks":[{"mode":"host"}],"container":{"docker":{"image":"i","network":"HOST"}}`), "/", "networks cannot"},
	{appWith(`"container":{"docker":{"image":"i","network":"NONE"}}`), "/container/docker/network", "NONE"},
	{appWith(`"container":{"type":"MESOS","docker":{"image":"i","network":"HOST"}}`), "/container/docker/network", "DOCKER"},
	{appWith(`"container":{"portMappings":[],"docker":{"image":"i","portMappings":[{}]}}`), "/container", "docker.portMappings"},
	{appWith(dockerImage + `,"ipAddress":{"networkName":"n","discovery":{"ports":[{"name":"p"}]}}`), "/ipAddress", "DOCKER"},
	{appWith(`"ipAddress":{"networkName":"N"}`), "/ipAddress/networkName", "lower-case"},

	{appWith(`"ports":[1,1]`), "/portDefinitions", "ports must"},
	{appWith(`"portDefinitions":[{"name":"a"},{"name":"a"}]`), "/portDefinitions", "names"},
	{appWith(`"networks":[{"mode":"host"},{"name":"n"}]`), "/networks", "one host"},
	{appWith(`"networks":[{"mode":"host","name":"n"}]`), "/networks", "no name"},
	{appWith(`"networks":[{"mode":"container/bridge","name":"n"}]`), "/networks", "no name"},
	{appWith(`"networks":[{}]`), "/networks", "default_network_name"},
	{appWith(`"networks":[{"name":"n"},{"name":"n"}]`), "/networks", "twice"},
	{appWith(twoNetworks + "," + dockerImage), "/", "one network"},
	{appWith(twoNetworks + `,"container":{"type":"MESOS","portMappings":[{"hostPort":0}]}`), "/container/portMappings(0)", "networkNames"},
	{appWith(twoNetworks + `,"container":{"type":"MESOS","portMappings":[{"networkNames":["o"]}]}`), "/container/portMappings(0)/networkNames(0)", "networks"},
	{appWith(twoNetworks + `,"container":{"type":"MESOS","portMappings":[{"name":"a"},{"name":"a"}]}`), "/container/portMappings", "names"},

	{appWith(`"container":{}`), "/container/docker", "required"},
	{appWith(`"container":{"docker":{"image":"i","credential":{"principal":"p","secret":"hunter2"}}}`), "/container/docker/credential", "pullConfig"},
	{appWith(`"container":{"type":"MESOS","docker":{"image":"i","parameters":[{"key":"k","value":""}]}}`), "/container/docker/parameters", "DOCKER"},
	{appWith(`"secrets":{"s":{"source":"s"}},"container":{"docker":{"image":"i","pullConfig":{"secret":"s"}}}`), "/container/docker/pullConfig", "MESOS"},
	{appWith(`"container":{"type":"MESOS","docker":{"image":"i","pullConfig":{"secret":"s"}}}`), "/container/docker/pullConfig", "secrets"},
	{appWith(`"container":{"type":"MESOS","linuxInfo":{"seccomp":{}}}`), "/container/linuxInfo/seccomp", "either"},
	{appWith(`"container":{"type":"MESOS","linuxInfo":{"ipcInfo":{"mode":"SHARE_PARENT","shmSize":1}}}`), "/container/linuxInfo/ipcInfo", "PRIVATE"},

	{appWith(withVolumes(`{"containerPath":"d","mode":"RW","hostPath":"/h","persistent":{"size":1}}`)), volume0, "exactly one"},
	{appWith(withVolumes(`{"containerPath":"d","hostPath":"/h"}`)), volume0 + "/mode", "required"},
	{appWith(withVolumes(`{"containerPath":"d","secret":"s"}`)), volume0, "secrets"},
	{edited(persistent(""), `"d"`, `"a/b"`), volume0 + "/containerPath", "contain /"},
	{edited(persistent(""), `"d"`, `".."`), volume0 + "/containerPath", ".."},
	{edited(persistent(""), `"d"`, `"a#b"`), "/", "persistence id"},
	{edited(persistent(""), `RW`, `RO`), volume0 + "/mode", "RW"},
	{edited(persistent(""), `[`, `[{"containerPath":"d","mode":"RW","persistent":{"size":1}},`), "/container/volumes", "different paths"},
	{persistent(`"size":0`), volume0 + "/persistent/size", "greater"},
	{persistent(`"maxSize":9`), volume0 + "/persistent", "mount"},
	{persistent(`"type":"mount","maxSize":5`), volume0 + "/persistent", "greater"},
	{persistent(`"constraints":[["path","LIKE","a"]]`), volume0 + "/persistent", "root"},
	{persistent(`"type":"path","constraints":[["rack","LIKE","a"]]`), volume0 + "/persistent/constraints(0)", "path"},
	{appWith(residentFields + "," + rollingUpgrade), "/upgradeStrategy/maximumOverCapacity", "must be 0"},
	{appWith(residentFields + `,"unreachableStrategy":{}`), "/unreachableStrategy", "disabled"},
	{appWith(residentFields + `,"acceptedResourceRoles":["prod"]`), "/acceptedResourceRoles", `["*"]`},
	{appWith(withVolumes(dvdiVolume) + `,"instances":2`), "/instances", "external"},
	{appWith(withVolumes(dvdiVolume) + `,"labels":{"ekiden.mode":"daemon"}`), "/instances", "daemon"},
	{appWith(withVolumes(dvdiVolume) + "," + rollingUpgrade), "/upgradeStrategy/maximumOverCapacity", "DVDI"},
	{appWith(withVolumes(dvdiVolume + "," + csiVolume)), "/container/volumes", "different names"},
	{appWith(withVolumes(edited(dvdiVolume, `"dvdi"`, `"nfs"`))), volume0 + "/external/provider", "dvdi or csi"},
	{appWith(withVolumes(edited(dvdiVolume, `"dvdi"`, `"csi"`))), volume0 + "/external/options", "pluginName"},
	{appWith(withVolumes(edited(dvdiVolume, `/driver`, `/other`))), volume0 + `/external/options("dvdi/driver")`, "driver"},
	{appWith(withVolumes(edited(dvdiVolume, `"rexray"`, `"rexray","dvdi/iops":"0"`))), volume0 + `/external/options/"dvdi/iops"`, "positive"},
	{appWith(withVolumes(edited(dvdiVolume, `RW`, `RO`))), volume0 + "/mode", "RW"},
	{appWith(withVolumes(csiVolume) + `,"instances":2`), "/instances", "external"},
	{appWith(withVolumes(edited(csiVolume, "WRITER", "READER_ONLY"))), volume0 + "/volume", "RO"},
	{appWith(withVolumes(edited(csiVolume, "xfs", ""))), volume0 + "/external/options/capability/fsType", "required"},

	{appWith(`"constraints":[["a"]]`), "/constraints(0)", "[field, operator]"},
	{appWith(`"constraints":[["","UNIQUE"]]`), "/constraints(0)", "field"},
	{appWith(`"constraints":[["a","NEAR","b"]]`), "/constraints(0)", "NEAR"},
	{appWith(`"constraints":[["a","UNIQUE","b"]]`), "/constraints(0)", "no value"},
	{appWith(`"constraints":[["a","MAX_PER"]]`), "/constraints(0)", "number"},
	{appWith(`"constraints":[["a","GROUP_BY","b"]]`), "/constraints(0)", "number"},
	{appWith(`"constraints":[["a","IS","b c"]]`), "/constraints(0)", "letters"},
	{appWith(`"constraints":[["a","LIKE"]]`), "/constraints(0)", "regular expression"},

	{appWith(`"healthChecks":[{"portIndex":1}]`), "/healthChecks(0)", "portIndex"},
	{appWith(`"ports":[],"healthChecks":[{"protocol":"MESOS_TCP"}]`), "/healthChecks(0)", "portIndex"},
	{appWith(`"healthChecks":[{"protocol":"COMMAND"}]`), "/healthChecks(0)", "command"},
	{appWith(`"healthChecks":[{"command":{"value":"x"}}]`), "/healthChecks(0)", "command"},
	{appWith(`"healthChecks":[{"protocol":"MESOS_TCP","ipProtocol":"IPv6"}]`), "/healthChecks(0)", "IPv6"},
	{appWith(`"healthChecks":[{"protocol":"MESOS_TCP"},{"protocol":"MESOS_HTTP"}]`), "/", "at most one"},
	{appWith(`"check":{}`), "/check", "exactly one"},
	{appWith(`"check":{"tcp":{"portIndex":1}}`), "/check/tcp", "portIndex"},
	{appWith(`"check":{"tcp":{}},` + dockerImage), "/", "Mesos containerizer"},
	{appWith(`"readinessChecks":[{}]`), "/readinessChecks(0)/portName", "port"},
	{appWith(`"readinessChecks":[{"portName":"default"},{}]`), "/readinessChecks", "at most one"},
	{appWith(`"readinessChecks":[{"portName":"default","timeoutSeconds":30}]`), "/readinessChecks(0)/timeoutSeconds", "less"},

	{appWith(`"labels":{"ekiden.deadlin":"1m"}`), "/labels/ekiden.deadlin", "ekiden.deadline"},
	{appWith(`"labels":{"ekiden.deadline":"10"}`), "/labels/ekiden.deadline", "duration"},
	{appWith(`"labels":{"ekiden.drain":"-1s"}`), "/labels/ekiden.drain", "duration"},
	{appWith(`"labels":{"ekiden.canary":"101%"}`), "/labels/ekiden.canary", "percentage"},
	{appWith(`"labels":{"ekiden.mode":"cron"}`), "/labels/ekiden.mode", "daemon"},
	{appWith(`"labels":{"ekiden.placement":"random"}`), "/labels/ekiden.placement", "binpack"},
	{appWith(`"labels":{"ekiden.prefer":"rack=a"}`), "/labels/ekiden.prefer", "operator"},
	{appWith(`"labels":{"ekiden.prefer":"[\"rack\"]"}`), "/labels/ekiden.prefer", "list"},

	{podWith("", `"labels":{"ekiden.canary":"0"}`), "/labels/ekiden.canary", "count"},
	{podWith(`"labels":{"ekiden.canary":"1"}`, ""), "/containers(0)/labels/ekiden.canary", "pod's labels"},
	{`{"id":"p","containers":[{"name":"c","resources":{}},{"name":"c","resources":{}}]}`, "/containers", "unique"},
	{podWith(`"exec":{"command":{}}`, ""), "/containers(0)/exec/command", "shell"},
	{podWith(`"endpoints":[{"name":"e"},{"name":"e"}]`, ""), "/", "endpoint names"},
	{podWith(`"endpoints":[{"name":"e","hostPort":1},{"name":"f","hostPort":1}]`, ""), "/", "host ports"},
	{podWith(`"endpoints":[{"name":"e","containerPort":1},{"name":"f","containerPort":1}]`, twoNetworks), "/", "container ports"},
	{podWith(`"endpoints":[{"name":"e"}]`, twoNetworks), "/containers(0)/endpoints(0)/containerPort", "required"},
	{podWith(`"endpoints":[{"name":"e","containerPort":1}]`, `"networks":[{"mode":"host"}]`), "/containers(0)/endpoints(0)/containerPort", "host"},
	{podWith(`"endpoints":[{"name":"e","protocol":["tcp","tcp"]}]`, ""), "/containers(0)/endpoints(0)/protocol", "repeat"},
	{podWith(`"healthCheck":{"http":{"endpoint":"e"}}`, ""), "/containers(0)/healthCheck/http/endpoint", "endpoints"},
	{podWith(`"check":{"tcp":{}}`, ""), "/containers(0)/check/tcp/endpoint", "endpoints"},
	{podWith(`"healthCheck":{"exec":{"command":{"shell":"x"}},"intervalSeconds":20}`, ""), "/containers(0)/healthCheck/timeoutSeconds", "less"},
	{podWith(`"image":{"kind":"DOCKER","id":"i","pullConfig":{"secret":"s"}}`, ""), "/containers(0)/image/pullConfig", "secrets"},
	{podWith(`"resourceLimits":{"cpus":2}`, `"legacySharedCgroups":true`), "/containers(0)/resourceLimits", "legacySharedCgroups"},
	{podWith("", `"linuxInfo":{"seccomp":{"unconfined":true}}`), "/linuxInfo/seccomp", "container"},
	{podWith(podMount, ""), "/containers(0)/volumeMounts(0)/name", "volumes"},
	{appWith(withVolumes(`{"containerPath":"d","mode":"RW"}`)), volume0 + "/hostPath", "required"},
	{podWith("", podPersistent), "/volumes(0)", "mounted"},
	{podWith(podMount, `"volumes":[{"name":"v"},{"name":"v"}]`), "/volumes", "unique"},
	{podWith(podMount, podPersistent+`,"scheduling":{"upgrade":{}}`), "/upgrade/maximumOverCapacity", "must be 0"},
	{podWith(podMount, podPersistent+`,"scheduling":{"unreachableStrategy":{}}`), "/scheduling/unreachableStrategy", "disabled"},
	{podWith("", `"scheduling":{"placement":{"constraints":[{"fieldName":"a","operator":"LIKE","value":"("}]}}`), "/scheduling/placement/constraints(0)", "regular expression"},
}

func TestRefusals(t *testing.T) {
	for message, cases := range map[string][]refusal{InvalidJSON: malformedBodies, spec.NotValid: invalidBodies} {
		for _, c := range cases {
			parse := parseRun
			if !strings.Contains(c.body, `"containers"`) {
				parse = func(body []byte, opts Options) (*spec.Run, []Warning, error) { return ParseApp(body, "", nil, opts) }
			}
			_, _, err := parse([]byte(c.body), permissive)
			if err == nil {
				t.Errorf("%s was accepted", c.body)
				continue
			}
			e := asError(t, err)
			if e.Status != http.StatusUnprocessableEntity || e.Message != message || !slices.Equal(faultPaths(e), []string{c.path}) || !strings.Contains(e.Details[0].Errors[0], c.text) {
				t.Errorf("%s\ngot  %v\nwant %s: %s: ...%s...", c.body, e, message, c.path, c.text)
			}
			if strings.Contains(e.Error(), "hunter2") {
				t.Errorf("%v quotes a credential", e)
			}
		}
	}
}

func TestFeatures(t *testing.T) {
	for body, feature := range map[string]string{
		appWith(`"gpus":1`):                           FeatureGPUs,
		podWith(`"resources":{"gpus":1}`, ""):         FeatureGPUs,
		appWith(`"secrets":{"s":{"source":"s"}}`):     FeatureSecrets,
		podWith("", `"secrets":{"s":{"source":"s"}}`): FeatureSecrets,
		appWith(withVolumes(csiVolume)):               FeatureExternalVolumes,
	} {
		if _, _, err := parseRun([]byte(body), Options{}); !strings.Contains(asError(t, err).Error(), feature) {
			t.Errorf("%s: %v", body, err)
		}
		for _, opts := range []Options{{Features: []string{feature}}, {Offline: true}} {
			if _, _, err := parseRun([]byte(body), opts); err != nil {
				t.Errorf("%s with %+v: %v", body, opts, err)
			}
		}
	}
}
