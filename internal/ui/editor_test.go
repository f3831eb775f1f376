package ui_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func (b *browser) seeError(field, text string) {
	b.t.Helper()
	b.see(fmt.Sprintf("[name=%q][aria-invalid=true] + .error", field), text)
}

func TestErrorsAppearAtTheirFields(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.member.Deploy(t, "/taken", `{"cmd": "sleep 1000"}`)
	b.open("/new")
	b.fill("/id", "/Not An Id")
	b.fill("/cmd", "sleep 1")
	b.fill("/mem", "lots")
	b.press("main", "Add port")
	b.fill("/portDefinitions(1)/port", "70000")
	b.press("main", "Review")
	b.seeError("/mem", "must be a number")
	b.seeError("/portDefinitions(1)/port", "65535")
	b.count("[aria-invalid=true]", 2)
	b.count(`[name="/mem"]:focus`, 1)
	b.picture("editor-errors")

	b.fill("/mem", "")
	b.fill("/portDefinitions(1)/port", "0")
	b.fill("/labels/ekiden.deadline", "soon")
	b.press("main", "Review")
	b.seeError("/id", "lower-case")
	b.seeError("/labels/ekiden.deadline", "duration")

	b.fill("/labels/ekiden.deadline", "")
	b.fill("/id", "taken")
	b.press("main", "Review")
	b.seeError("/id", "is taken")

	b.press("main", "JSON")
	b.fill("json", `{"id": "/web", "cmd": "sleep 1", "instance": 2}`)
	b.press("main", "Review")
	b.see("[role=alert]", `did you mean "/instances"?`)
	b.press("main", "Discard")
	b.confirm("Discard")
	b.see("h1", "Apps")
	b.count("main tbody tr", 1)
}

func TestTheFormKeepsWhatItDoesNotShow(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{Args: []string{"--simulate", "--enable_features", "secrets"}})
	b.member.Deploy(t, "/rich", `{"instances": 0, "args": ["serve", "a b"], "user": "nobody", "taskKillGracePeriodSeconds": 0,
		"container": {"type": "MESOS", "docker": {"image": "web:1", "forcePullImage": true},
			"portMappings": [{"containerPort": 80, "hostPort": 0, "labels": {"a": "b"}}], "volumes": [{"containerPath": "/a", "hostPath": "/b", "mode": "RO"}]},
		"networks": [{"mode": "container/bridge"}], "constraints": [["hostname", "UNIQUE"], ["rack", "GROUP_BY", "2"]],
		"env": {"LINES": "a\r\nb", "EMPTY": "", "KEY": {"secret": "key"}}, "secrets": {"key": {"source": "vault/key"}},
		"labels": {"__proto__": "x", "größe": "大", "ekiden.drain": "5s", "ekiden.prefer": "rack:IS:a"},
		"healthChecks": [{"protocol": "MESOS_HTTP", "port": 80, "path": "/up", "timeoutSeconds": 7}]}`)
	b.open("/edit/rich")
	b.press("main", "JSON")
	b.press("main", "Form")
	b.press("main", "Review")
	b.see("dialog", "No app or pod changes.")
	b.confirm("Cancel")
	b.picture("editor-full")

	b.fill("/container/docker", "web:2")
	b.press("header", "Cluster")
	b.see("h1", "Cluster")
	eval[bool](b, `() => (history.back(), true)`)
	b.see(".notice", "had not deployed")
	b.press("main", "Review")
	b.see("dialog ins", "web:2")
	b.count("dialog tbody tr", 1)
	b.confirm("Deploy")
	if got := b.service("/rich").App.Container.Docker.Image; got != "web:2" {
		t.Fatalf("the image is %q", got)
	}
}

func TestTheFormMovesPortsBetweenNetworkModes(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.member.Deploy(t, "/web", `{"cmd": "sleep 1000", "instances": 0, "portDefinitions": [{"name": "http", "port": 10080}]}`)
	b.open("/edit/web")
	b.focus(`[name="/networks"]`)
	b.keys("c")
	b.fill("/container/portMappings(0)/containerPort", "80")
	b.press("main", "Add health check")
	b.focus(`[name="/healthChecks(0)/protocol"]`)
	b.keys("C")
	b.fill("/healthChecks(0)/command", "true")
	b.press("main", "Review")
	b.confirm("Deploy")
	app := b.service("/web").App
	if ports := app.Container.PortMappings; len(ports) != 1 || ports[0].Name != "http" || ports[0].ServicePort != 10080 || ports[0].ContainerPort != 80 {
		t.Errorf("the port mappings are %+v", ports)
	}
	if checks := app.HealthChecks; len(checks) != 1 || checks[0].Protocol != "COMMAND" {
		t.Errorf("the health checks are %+v", checks)
	}
}

func TestAnEditNeverUndoesAnotherUnseen(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.member.Deploy(t, "/web", `{"cmd": "sleep 1000", "cpus": 0.1}`)
	b.open("/edit/web")
	b.fill("/mem", "64")
	b.press("main", "Review")
	b.see("dialog", "/mem")
	b.member.Deploy(t, "/web", `{"instances": 4}`)
	b.press("dialog", "Deploy")
	b.see("dialog", "Something has changed")
	if got := b.service("/web"); got.Instances != 4 || got.Mem != 128 {
		t.Fatalf("the stale plan was applied: %+v", got.Service)
	}
	b.confirm("Cancel")
	b.see(".notice", "has changed since you began")
	b.press("main", "Review")
	b.see("dialog", "Scales from 4 to 1.")
}

func TestPodsAreEditedAsJSON(t *testing.T) {
	t.Parallel()
	const pod = `{"id": %q, "containers": [{"name": "cache", "resources": {"cpus": 0.1, "mem": 32}, "exec": {"command": {"shell": %q}}}]}`
	b := browse(t, noderig.Options{})
	b.open("/new")
	b.press("main", "JSON")
	b.fill("json", fmt.Sprintf(pod, "/pod", "echo first; sleep 1000"))
	b.press("main", "Review")
	b.confirm("Deploy")
	b.see("h1", "running")
	b.press("tbody", "cache")
	b.see(".log", "first")

	b.press("main", "Edit")
	b.fill("json", fmt.Sprintf(pod, "/renamed", "sleep 1000"))
	b.press("main", "Review")
	b.see("[role=alert]", "must stay /pod")
	b.fill("json", fmt.Sprintf(pod, "/pod", "sleep 1000"))
	b.press("main", "Review")
	b.confirm("Deploy")
	b.member.AwaitDeployments(t)

	b.press("main", "Versions")
	b.focus(".list a:last-child:not(:first-child)")
	b.keys("\r")
	b.press("main", "Roll back to this version")
	b.see("dialog ins", "echo first")
	b.confirm("Roll back")
	b.member.AwaitDeployments(t)

	b.open("/apps/pod")
	b.count(".instances tbody tr", 1)
	b.press("tbody", "Kill")
	b.confirm("Kill")
	b.see(".endings tbody tr:first-child", "requested")
	b.press("main", "Delete")
	b.confirm("Delete")
	b.see(".empty", "No apps here yet")
}

func TestAnEditIsLostOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.member.Deploy(t, "/web", sleepers)
	b.open("/edit/web")
	b.fill("/cmd", "a long text")
	b.press("main", "Discard")
	b.see("dialog", "Discard your changes?")
	b.confirm("Cancel")

	b.member.Must(t, "DELETE", "/v2/apps/web", "")
	b.member.AwaitDeployments(t)
	b.see(".notice", "/web has been deleted")
	b.press("main", "Review")
	b.see("dialog ins", "a long text")
	b.confirm("Deploy")
	b.see("h1", "running")

	b.press("main", "Edit")
	b.fill("/cmd", "another")
	b.member.Kill()
	b.press("main", "Review")
	b.see("[role=alert]", "Ekiden did not answer.")
	if text := eval[string](b, `() => document.querySelector('[role=alert]').innerText`); strings.Contains(text, "applied") {
		t.Errorf("a review changes nothing, but the page says %q", text)
	}
}

func TestTheCursorGoesToTheMistake(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.open("/new")
	b.fill("/id", "/web")
	b.press("main", "Review")
	b.seeError("/cmd", "is required")
	b.count(`[name="/cmd"]:focus`, 1)

	b.press("main", "JSON")
	for _, mistake := range []string{`"cmd": "x" "y"`, `"cmd": "x", "mem": "lots"`} {
		lines := []string{"["}
		for n := 2; n < 462; n++ {
			lines = append(lines, fmt.Sprintf(`{"id": "/app-%d", "cmd": "x \"[{,"},`, n))
		}
		lines = append(lines, `{"id": "/faulty",`, mistake, strings.Repeat("\n", 100)+"}]")
		b.fill("json", strings.Join(lines, "\n"))
		b.press("main", "Review")
		b.until("the cursor and the window to be at line 463", `() => {
			const area = document.activeElement, mark = document.querySelector('.gutter mark'), top = mark?.getBoundingClientRect().top;
			return area.name === 'json' && area.value.slice(0, area.selectionStart).split('\n').length === 463 && mark?.innerText === '463' && top > 0 && top < innerHeight;
		}`)
		b.see("[role=alert]", "ine 463")
	}
	b.fill("json", "{\n  \"id\": \"/web\",\n  \"cmd\": \"x\",\n  \"instance\": 2\n}")
	b.press("main", "Review")
	b.see("[role=alert]", "Line 4, /instance")
	b.picture("editor-json")
}

func TestAnotherNetworkModeAndBackChangesNothing(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	for id, app := range map[string]struct{ fields, there, back string }{
		"/bridged": {`"networks": [{"mode": "container/bridge"}], "container": {"type": "MESOS", "portMappings": [{"containerPort": 80, "hostPort": 31080, "name": "http"}]}`, kb.ArrowUp, kb.ArrowDown},
		"/plain":   {`"requirePorts": true, "portDefinitions": [{"port": 31081, "labels": {"a": "b"}}]`, kb.ArrowDown, kb.ArrowUp},
	} {
		b.member.Deploy(t, id, `{"cmd": "x", "instances": 0, `+app.fields+`}`)
		b.open("/edit" + id)
		b.focus(`[name="/networks"]`)
		b.keys(app.there)
		b.count(`[name$="/containerPort"]`, map[string]int{"/plain": 1}[id])
		b.keys(app.back)
		b.press("main", "Review")
		b.see("dialog", "No app or pod changes.")
		b.confirm("Deploy")
		b.count(".editor", 0)
	}
}
