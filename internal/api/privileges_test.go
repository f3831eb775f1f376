package api

import (
	"fmt"
	"testing"
)

func TestSettingsThatNeedAPrivilege(t *testing.T) {
	const (
		docker    = `"container":{"type":"DOCKER","docker":{"image":"i"%s},"volumes":[%s]}`
		container = `"containers":[{"name":"c","resources":{"cpus":1},"exec":{"command":{"shell":"x"}}%s}]`
		mounted   = `{"containerPath":"data","mode":"RW","persistent":{"size":1}},`
	)
	volume := func(before, hostPath string) string {
		return fmt.Sprintf(docker, "", before+`{"containerPath":"/c","mode":"RO","hostPath":"`+hostPath+`"}`)
	}
	c := newCluster(t, closed)
	plain := c.issue("plain", "/shop=admin", `,"allow":["user=other","host_paths=/other","docker_parameters=other","external_volumes=other"]`)
	for i, row := range []struct{ fields, field, privilege string }{
		{`"cmd":"x","fetch":[{"uri":"https://127.0.0.1/a"}],"role":"shop"`, "", ""},
		{volume(mounted, "data"), "", ""},
		{fmt.Sprintf(container, `,"linuxInfo":{"ipcInfo":{"mode":"SHARE_PARENT"}}`), "", ""},
		{`"cmd":"x","user":"root"`, "/user", "user=root"},
		{volume("", "/other/below"), "/container/volumes(0)/hostPath", "host_paths=/other/below"},
		{volume("", "link"), "/container/volumes(0)/hostPath", "host_paths"},
		{volume(mounted, "data/link"), "/container/volumes(1)/hostPath", "host_paths"},
		{fmt.Sprintf(docker, `,"privileged":true`, ""), "/container/docker/privileged", "privileged"},
		{fmt.Sprintf(docker, `,"parameters":[{"key":"pid","value":"host"}]`, ""), "/container/docker/parameters(0)", "docker_parameters=pid"},
		{`"container":{"docker":{"image":"--privileged"}}`, "/container/docker/image", "docker_parameters"},
		{fmt.Sprintf(docker, "", `{"containerPath":"/c","mode":"RW","external":{"name":"n","provider":"dvdi","options":{"dvdi/driver":"d"}}}`), "/container/volumes(0)/external", "external_volumes=n"},
		{`"cmd":"x","container":{"type":"MESOS","linuxInfo":{"seccomp":{"unconfined":true}}}`, "/container/linuxInfo/seccomp", "privileged"},
		{`"cmd":"x","container":{"type":"MESOS","linuxInfo":{"ipcInfo":{"mode":"SHARE_PARENT"}}}`, "/container/linuxInfo/ipcInfo", "privileged"},
		{`"cmd":"x","fetch":[{"uri":"file:///etc/a"}]`, "/fetch(0)/uri", "host_paths=/etc/a"},
		{`"cmd":"x","uris":["/etc/a"]`, "/fetch(0)/uri", "host_paths=/etc/a"},
		{`"cmd":"x","fetch":[{"uri":"/etc/http://../a"}]`, "/fetch(0)/uri", "host_paths"},
		{`"cmd":"x","env":{"A":{"secret":"s"}},"secrets":{"s":{"source":"/shop/db"}}`, "", ""},
		{`"cmd":"x","env":{"A":{"secret":"s"}},"secrets":{"s":{"source":"/rival/db"}}`, "/secrets/s/source", "agent_secrets=/rival/db"},
		{`"user":"root",` + fmt.Sprintf(container, ""), "/user", "user"},
		{fmt.Sprintf(container, `,"user":"root"`), "/containers(0)/user", "user"},
		{fmt.Sprintf(container, `,"artifacts":[{"uri":"a"}]`), "/containers(0)/artifacts(0)/uri", "host_paths"},
		{`"volumes":[{"name":"v","host":"/"}],` + fmt.Sprintf(container, `,"volumeMounts":[{"name":"v","mountPath":"x"}]`), "/volumes(0)/host", "host_paths=/"},
		{`"volumes":[{"name":"v"}],` + fmt.Sprintf(container, `,"volumeMounts":[{"name":"v","mountPath":"../../x"}]`), "/containers(0)/volumeMounts(0)/mountPath", "host_paths"},
	} {
		body := `{"id":"/shop/a",` + row.fields + `}`
		if row.field == "" {
			plain.do("POST /ekiden/v1/plan", body).is(200)
			continue
		}
		plain.do("POST /ekiden/v1/plan", body).is(403).has("details.*.path", "["+q(row.field)+"]")
		plain.do("POST /ekiden/v1/apply", body).is(403)
		c.issue(fmt.Sprint("t", i), "/shop=deploy", `,"allow":[`+q(row.privilege)+"]").do("POST /ekiden/v1/plan", body).is(200)
	}
}

func TestAPrivilegedAppCanBeScaledButNotChangedOrBroughtBack(t *testing.T) {
	c := newCluster(t, closed)
	admin, ci := c.admin(), c.issue("ci", "/shop=deploy", "")
	const privileged = `{"id":"/shop/a","cmd":"x","cpus":0.1,"user":"root"}`
	version := admin.apply(privileged).str("version")
	ci.apply(privileged)
	for _, line := range []string{"POST /ekiden/v1/scale/shop/a?instances=2", "POST /v2/apps/shop/a/restart", "DELETE /v2/apps/shop/a/tasks"} {
		ci.do(line, "").is(200)
		c.settle()
	}
	ci.do("PUT /v2/apps/shop/a", `{"cmd":"mine"}`).is(403)
	ci.do("POST /ekiden/v1/runs/shop/a", `{"command":["mine"]}`).is(403).has("details.0.path", `"/user"`)
	c.issue("trusted", "/shop=deploy", `,"allow":["user"]`).do("POST /ekiden/v1/runs/shop/a", `{"command":["mine"]}`).is(200)

	safe := admin.apply(`{"id":"/shop/a","cmd":"slow","cpus":0.1}`).str("deploymentId")
	ci.do("DELETE /v2/deployments/"+safe, "").is(403).has("details.0.path", `"/user"`)
	for line, body := range map[string]string{
		"PUT /v2/apps/shop/a": `{"version":` + q(version) + `}`, "PUT /v2/groups/shop": `{"version":` + q(version) + `}`,
		"POST /ekiden/v1/rollback/shop/a": "", "PUT /v2/groups/shop/versions/" + version: "",
	} {
		ci.do(line+"?force=true", body).is(403).has("details.0.path", `"/user"`)
	}
	admin.do("DELETE /v2/deployments/"+safe, "").is(200)
}

func TestATokenCapsThePriority(t *testing.T) {
	c := newCluster(t, closed)
	app := func(priority string) string {
		return `{"id":"/shop/a","cmd":"x","labels":{"ekiden.priority":"` + priority + `"}}`
	}
	usual, high, low := c.issue("usual", "/shop=deploy", ""), c.issue("high", "/shop=deploy", `,"maxPriority":80`), c.issue("low", "/shop=deploy", `,"maxPriority":0`)
	usual.apply(app("50"))
	usual.do("POST /ekiden/v1/apply", app("51")).is(403).says("details.0.errors.0", "at most 50")
	high.do("POST /ekiden/v1/apply", app("81")).is(403)
	high.apply(app("80"))
	low.do("POST /ekiden/v1/apply", `{"id":"/shop/a","cmd":"x"}`).is(403)
	low.apply(app("0"))
}

func TestATeamStaysInItsRole(t *testing.T) {
	c := newCluster(t, closed)
	ci, lead := c.issue("ci", "/shop=deploy", ""), c.issue("lead", "/shop=admin", "")
	version := ci.apply(`{"id":"/shop/a","cmd":"x"}`).str("version")
	ci.do("PATCH /v2/groups/shop", `{"enforceRole":true}`).is(200)
	ci.apply(`{"id":"/shop/a","cmd":"y","role":"web"}`) // it may keep the role that it has
	ci.apply(`{"id":"/shop/a","cmd":"y","role":"shop"}`)
	ci.do("PUT /v2/apps/shop/a", `{"version":`+q(version)+`}`).is(403).says("details.0.errors.0", "role=web")
	ci.do("PUT /v2/groups/shop/versions/"+version, "").is(403).says("details.0.errors.0", "role=web")
	for line, body := range map[string]string{
		"PATCH /v2/groups/shop": `{"enforceRole":false}`, "PUT /v2/groups/shop": `{"enforceRole":false}`, "DELETE /v2/groups/shop": "",
	} {
		ci.do(line, body).is(403).says("message", "admin permission")
	}
	lead.do("PATCH /v2/groups/shop", `{"enforceRole":false}`).is(200)
}

func TestADeploymentOfSeveralTeamsIsNotOneTeamsToEnd(t *testing.T) {
	c := newCluster(t, closed)
	ci := c.issue("ci", "/shop=deploy", "")
	both := c.admin().apply(`[{"id":"/shop/a","cmd":"slow"},{"id":"/rival/a","cmd":"slow"}]`).str("deploymentId")
	ci.get("/v2/deployments").has("0.affectedApps", `["/shop/a"]`).lacks(rival)
	ci.do("PUT /v2/apps/shop/a", `{"cmd":"x"}`).is(409)
	ci.do("PUT /v2/apps/shop/a?force=true", `{"cmd":"x"}`).is(403).says("message", "cannot be superseded").lacks(rival)
	ci.do("POST /ekiden/v1/plan", `{"id":"/shop/a","cmd":"x"}`).is(200).has("lockedBy", "["+q(both)+"]").lacks(rival)
	ci.do("POST /ekiden/v1/deployments/"+both+"/pause", "").is(403).lacks(rival)
	c.admin().do("DELETE /v2/deployments/"+both+"?force=true", "").is(202)

	// Undoing this one would take back a setting of the other team's group.
	mixed := c.admin().start(`[{"id":"/shop/b","cmd":"slow"},{"id":"/rival","enforceRole":true}]`).str("deploymentId")
	ci.do("DELETE /v2/deployments/"+mixed, "").is(403).lacks(rival)
	mine := ci.start(`{"id":"/shop/deep/c","cmd":"slow"}`).str("deploymentId")
	ci.do("POST /ekiden/v1/deployments/"+mine+"/rollback?message=oops", "").is(200).has("author", `"token:ci"`, "message", `"oops"`)
}

func TestARefusalByTheCoreNamesNoOtherTeam(t *testing.T) {
	c := newCluster(t, closed)
	ci := c.issue("ci", "/shop=deploy /public=read", `,"allow":["external_volumes"]`)
	const volume = `"cmd":"x","instances":0,"container":{"type":"MESOS","volumes":[{"containerPath":"d","mode":"RW","external":{"name":"n","provider":"dvdi","options":{"dvdi/driver":"d"}}}]}`
	c.admin().apply(`[{"id":"/rival/db",` + volume + `},{"id":"/shop/old","cmd":"x","instances":0,"dependencies":["/rival/db"]}]`)
	ci.do("PUT /v2/apps/shop/db", "{"+volume+"}").is(422).says("details.0.errors.0", "already used by").lacks(rival)
	ci.do("PUT /v2/apps/shop/old", `{"cmd":"y"}`).is(200).sets("Warning", "")
	ci.do("PUT /v2/apps/shop/new", `{"cmd":"y","dependencies":["/rival/db"]}`).is(403)
	for _, label := range []string{"ekiden.near", "ekiden.apart"} {
		ci.do("PUT /v2/apps/shop/new", `{"cmd":"y","labels":{"`+label+`":"../rival/db"}}`).is(403)
	}
	ci.do("PUT /v2/groups/shop", `{"dependencies":["/rival"]}`).is(403)
	ci.do("PUT /v2/apps/shop/new", `{"cmd":"y","dependencies":["/public/db"]}`).is(201)
	ci.get("/ekiden/v1/audit").lacks("already used")
}
