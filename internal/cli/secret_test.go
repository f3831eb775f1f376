package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestSecretsAreReadAsTheyWereMeant(t *testing.T) {
	for _, c := range []struct {
		in, want string
		exact    bool
	}{
		{in: "a b \n", want: "a b "}, {in: "a\r\n", want: "a"}, {in: "a\n", want: "a\n", exact: true},
		{in: "a\nb\n", want: "a\nb\n"}, {in: "\xff\n", want: "\xff\n"}, {in: "\n"}, {in: ""}, {in: strings.Repeat("a", spec.MaxSecretBytes) + "\nb"},
	} {
		got, err := (&setSecretCommand{Exact: c.exact}).read(&Terminal{In: strings.NewReader(c.in)})
		if (err != nil) != (c.want == "") || err == nil && string(got) != c.want {
			t.Errorf("%.20q is read as %.20q: %v", c.in, got, err)
		}
	}
}

func TestValuesStayOutOfLogs(t *testing.T) {
	c := startCluster(t, 1)
	const container = "{name: %s, resources: {cpus: 0.1, mem: 32}, exec: {command: {shell: serve}}, environment: {B: hunter%d}}"
	c.app("/web", "serve", 1).ok("apply", "-")
	c.given("id: /pod\ncontainers: ["+container+"]", "a", 1).ok("apply", "-")
	changed := c.given("id: /web\ncmd: serve\nenv: {A: hunter2}\n---\nid: /pod\nenvironment: {A: hunter3}\ncontainers: ["+container+", "+container+"]", "a", 4, "b", 5)
	changed.ok("plan", "-").says("/env", `"A":"(hidden)"`, `"name":"b"`).omits("hunter")
	changed.ok("plan", "--json", "-").omits("hunter")
	changed.ok("plan", "--show_values", "-").says("hunter2", "hunter3", "hunter5")
	changed.ok("apply", "--json", "-").omits("hunter")
	c.ok("diff", "/pod").says("(hidden)").omits("hunter")
	again := c.app("/web", "serve", 1, "env: {A: hunter6}")
	again.ok("plan", "-").says(`/env/A: "(hidden)" -> "(hidden)"`)
	again.live = true
	again.ok("plan", "-").says(`/env/A: "hunter2" -> "hunter6"`)
	if got := concealJSON("/env/A", json.RawMessage(`{"secret":"db"}`)); string(got) != `{"secret":"db"}` {
		t.Errorf("the name of a secret is shown as %s", got)
	}
}

func TestQuotaCommands(t *testing.T) {
	c := startCluster(t, 1)
	c.ok("quota", "set", "/shop", "--cpus", "0.2", "--mem", "1000").says("0/0.2", "0/1000")
	c.app("/shop/web", "serve", 3).start("plan", "-").exits(1).says("/shop would ask for 0.3 cpus, up from 0, and its quota is 0.2")
	c.app("/shop/web", "serve", 2).ok("apply", "-")
	c.ok("quota", "set", "/shop", "--cpus", "0.1", "--mem", "none").says("0.2/0.1", "over its quota").omits("/1000")
	c.ok("quota", "list").says("/shop")
	c.start("quota", "set", "/shop").exits(exitUsage)
	c.ok("quota", "delete", "/shop")
	c.ok("quota", "list").omits("/shop")
}
