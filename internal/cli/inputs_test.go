package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// writeTree takes paths and their texts in turn.
func writeTree(t *testing.T, pairs ...string) string {
	root := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(root, pairs[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pairs[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestADirectoryWithVariablesIsPlannedAndApplied(t *testing.T) {
	c := startCluster(t, 2)
	root := writeTree(t,
		"web.yaml", "id: /${var.env}/web\ncmd: serve $PORT0 ${PORT0} ${var.PORT0}\ncpus: 0.1\ninstances: ${var.n}\nenv:\n  TAG: ${var.tag}\n",
		"more/db.JSON", `{"id": "/${var.env}/db", "cmd": "x", "cpus": "${var.cpus}"}`,
		"vars.yml", "env: shop\nn: 1\ntag: 1.10\ncpus: 0.1\n", "README.md", "no", ".git/x.json", "no", ".#web.yaml", "no")
	with := func(args ...string) *job {
		return c.start(append(args, root, "--var_file", filepath.Join(root, "vars.yml"), "--var", "n=2", "--var", "PORT0=a,b")...)
	}
	with("validate").exits(0).says("db.JSON: valid", "web.yaml: valid").omits("warning")
	with("plan").exits(0)
	with("plan", "--exit_code").exits(exitDrift).says("2 to create")
	with("apply").exits(0)
	with("plan", "--exit_code").exits(0).says("No app or pod changes")
	if app := c.status("/shop/web").Service.App; app.Cmd != "serve $PORT0 ${PORT0} a,b" || app.Instances != 2 || app.Env["TAG"].Value != "1.10" {
		t.Errorf("got %+v", app)
	}

	c.ok("scale", "/shop/db", "3")
	with("plan", "--exit_code").exits(0)
	c.ok("scale", "/shop/web", "3")
	if plan := decoded[wire.Plan](with("plan", "--exit_code", "--json").exits(exitDrift)); plan.Changes[1].Effect != wire.Scale {
		t.Errorf("got %+v", plan)
	}
	c.given("id: /shop\nenforceRole: true").start("plan", "--exit_code", "-").exits(exitDrift).says("group /shop")
	c.start("plan", "--exit_code", root).exits(1).says("web.yaml:1: /id: the variable env has no value")
	c.start("apply", t.TempDir()).exits(1).says("holds no .json")
}

func TestVariablesAreTextExceptWhereANumberBelongs(t *testing.T) {
	v := &variables{map[string]string{"n": "8", "on": "true", "odd": "a\"\n${var.n}", "none": ""}, map[string]bool{}}
	for body, want := range map[string]string{
		`{"instances": "${var.n}", "user": "${var.n}", "tty": "${var.on}"}`:     `{"instances": 8, "user": "8", "tty": true}`,
		`{"env": {"cpus": "${var.n}", "K${var.n}": "${var.odd}${var.none}"}}`:   `{"env": {"cpus": "8", "K8": "a\"\n${var.n}"}}`,
		`{"apps": [{"ports": [1.0, "${var.n}0"], "args": ["${var.n}"]}]}`:       `{"apps": [{"ports": [1.0, 80], "args": ["8"]}]}`,
		`{"scaling": {"instances": "${var.n}"}, "cmd": "$n ${n} $${var.n} $$"}`: `{"scaling": {"instances": 8}, "cmd": "$n ${n} ${var.n} $$"}`,
		`{"instances": "${var.none}"}`:                                          `{"instances": ""}`,
	} {
		if got := v.substitute([]byte(body), func(_, message string) { t.Error(message) }); string(got) != want {
			t.Errorf("%s gives %s, want %s", body, got, want)
		}
	}
}

func TestFilesOfVariablesReadAlike(t *testing.T) {
	for _, text := range []string{"# tags\r\nexport a=1.10\r\n\r\nb='x=y #z'\r\n", "a: 1.10\nb: 'x=y #z'", `{"a": 1.10, "b": "x=y #z"}`} {
		v := &variables{values: map[string]string{}}
		if err := v.read("vars", []byte(text)); err != nil || v.values["a"] != "1.10" || v.values["b"] != "x=y #z" {
			t.Errorf("%q gives %q, %v", text, v.values, err)
		}
	}
	for _, text := range []string{"a=1 # one", "a=1\nb", "a=\"1", "a: [1]", "a:", "- a", "a = 1"} {
		if v := (&variables{values: map[string]string{}}); v.read("vars", []byte(text)) == nil {
			t.Errorf("%q gives %q", text, v.values)
		}
	}
}

func FuzzSubstitute(f *testing.F) {
	f.Add(`{"id": "${var.a}", "${var.a}": ["$${var.", {"instances": "${var.a}"}]}`, "1")
	f.Fuzz(func(t *testing.T, text, value string) {
		v := &variables{map[string]string{"a": value}, map[string]bool{}}
		_ = v.read("-", []byte(text))
		found, _ := splitFile("-", []byte(text))
		for _, d := range found {
			if out := v.substitute(d.body, func(_, _ string) {}); !json.Valid(out) {
				t.Fatalf("%s gives %s", d.body, out)
			}
		}
	})
}

func TestFaultsNameTheirCause(t *testing.T) {
	s := shell{t: t, url: "unused"}
	for text, want := range map[string]string{
		"id: /a\ncmd: x\nenv:\n\tA: b\n":                                   ":4: a tab is used",
		"id: /a\ncmd: x\nenv:\n  A: b\n\tB: c\n":                           ":5: a tab is used",
		"id: /a\ncmd:\u00a0x\ncpus: 1\n":                                   ":2: the line has a no-break space",
		"id: /a\ncmd: x\nenv:\n\u00a0\u00a0A: b\n":                         ":4: the line has a no-break space",
		"id: /a\ncmd: x\nenv:\n  \u00a0A: b\n":                             ":4: the line has a no-break space",
		"id: /a\ncmd: x\nenv:\n  A:\u00a0b\n":                              ":4: /env: must be an object; the line has a no-break space",
		"id: /a\ncmd: x\nmem: 64\u00a0\n":                                  ":3: /mem: must be a number; the line has a no-break space",
		"{\"id\": \"/a\",\n\u00a0\"cmd\": \"x\"}":                          "no-break space",
		"{\"id\": \"/a\",\n\"instances\": ${var.empty}}":                   "a variable needs quotes",
		"id: /${var.empty}\napps: []":                                      ":1: /id: the variable empty is empty",
		"id: /a\ncmd: echo ${var.a b}":                                     ":2: /cmd: a variable is written ${var.NAME}",
		"id: /a\ncmd: " + strings.Repeat("x", marathon.MaxDefinitionBytes): "larger than 1 MiB",
	} {
		s.given("%s", text).start("validate", "--var", "empty=", "-").exits(1).says(want)
	}
	s.given("id: /a\ncmd: |\n  a\u00a0b\n  \tc\n").ok("validate", "-")
	s.given("id: /a\ncmd: echo ${TAG}").ok("validate", "--var", "TAG=1", "-").says("--var TAG is not used")
	s.start("validate", "--var", "TAG", "-").exits(exitUsage)
}

func TestADependencyThatDoesNotExistGivesAWarning(t *testing.T) {
	c := startCluster(t, 1)
	group := c.given("id: /shop\napps:\n- {id: db, cmd: x, cpus: 0.1}\n- {id: web, cmd: x, cpus: 0.1, dependencies: [db, dbb, /far]}")
	group.ok("validate", "-").says("warning: <stdin>", "/shop/web depends on /shop/dbb").omits("/far", "/shop/db,")
	for _, command := range []string{"plan", "apply"} {
		group.ok(command, "-").says("warning: /shop/web depends on /shop/dbb, which does not exist", "/far").omits("/shop/db,")
	}
}

func TestAnUnsetVariableSteersNothing(t *testing.T) {
	s := shell{t: t, url: deadURL()}
	for _, command := range []string{"promote", "pause", "resume", "cancel", "rollback", "delete"} {
		for _, id := range []string{"", "/", "/shop/", "/shop//web"} {
			s.start(command, id).exits(exitUsage)
		}
	}
	s.start("rollback", "/", "--to", "2020-01-01T00:00:00.000Z").exits(exitUsage)
	s.start("rollback", "/web", "--to", "").exits(exitUsage)
	s.start("scale", "/web", "").exits(exitUsage)
	s.start("apply", "/").exits(1).says("root of the file system")
}
