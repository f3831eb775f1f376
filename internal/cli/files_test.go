package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// values returns what a file says, as encoding/json reads it.
func values(t rapid.TB, name, content string) (list []any) {
	t.Helper()
	text, err := readText("-", strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	found, err := splitFile(name, text)
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	if err := json.Unmarshal(joinDefinitions(found), &list); err != nil {
		t.Fatal(err)
	}
	return list
}

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	want := []any{map[string]any{"id": "/café", "cmd": "echo 駅伝 🏃\nsleep 1\n", "cpus": 0.5}}
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	for _, text := range []string{
		"{\n\t\"id\": \"/café\",\n\t\"cmd\": \"echo 駅伝 \\ud83c\\udfc3\\nsleep 1\\n\",\n\t\"cpus\": 0.5\n}\n",
		"id: /café\ncmd: |\n  echo 駅伝 🏃\n  sleep 1\ncpus: 0.5\n",
	} {
		for form, save := range map[string]func(string) string{
			"clean":    strings.Clone,
			"BOM":      func(text string) string { return "\ufeff" + text },
			"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
			"UTF-16LE": utf16(unicode.LittleEndian),
			"UTF-16BE": utf16(unicode.BigEndian),
		} {
			if diff := cmp.Diff(want, values(t, "-", save(text))); diff != "" {
				t.Errorf("%s: %s", form, diff)
			}
		}
	}
}

func TestWhatAFileMeans(t *testing.T) {
	for _, c := range []struct{ name, file, text, want string }{
		{"text stays as written", "-", "env: {A: 3.10, B: 2024-01-01, C: true, D: 007, 8: 1e3}\nargs: [1.50]",
			`[{"env": {"A": "3.10", "B": "2024-01-01", "C": "true", "D": "007", "8": "1e3"}, "args": ["1.50"]}]`},
		{"other values have types", "-", "cpus: .5\nmem: 1_024\ntty: true\nuser: ~\nrole: no\nversion: 2020-01-01T00:00:00.000Z",
			`[{"cpus": 0.5, "mem": 1024, "tty": true, "user": null, "role": "no", "version": "2020-01-01T00:00:00.000Z"}]`},
		{"an alias takes the type of its place", "-", "mem: &m 64\nenv: {MEM: *m}", `[{"mem": 64, "env": {"MEM": "64"}}]`},
		{"own fields win over merged ones, and earlier over later", "-", "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}",
			`[{"x": 1, "y": 1}, {"y": 2, "z": 2}, {"x": 3, "y": 1, "z": 2}]`},
		{"documents and lists", "-", "---\na: 1\n---\n# nothing\n---\n- a: 2\n- a: []\n", `[{"a": 1}, {"a": 2}, {"a": []}]`},
		{"a series of JSON values", "-", `{"a": 1} [{"a": 2}, {"a": "\/"}]`, `[{"a": 1}, {"a": 2}, {"a": "/"}]`},
		{"braces in a YAML file", "a.YML", `{a: b}`, `[{"a": "b"}]`},
	} {
		var want []any
		if err := json.Unmarshal([]byte(c.want), &want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, values(t, c.file, c.text)); diff != "" {
			t.Errorf("%s: %s", c.name, diff)
		}
	}
}

func TestYAMLAndJSONAgree(t *testing.T) {
	text := rapid.OneOf(rapid.StringMatching(`[ -~é駅]{0,12}`), rapid.SampledFrom([]string{"1", "010", "true", "null", "~", "a\nb", "2024-01-01", "1e3"}))
	rapid.Check(t, func(t *rapid.T) {
		want := map[string]any{"cpus": rapid.Float64Range(0, 1e9).Draw(t, "cpus"), "user": text.Draw(t, "user"), "env": map[string]any{"A": text.Draw(t, "env")}}
		for _, marshal := range []func(any) ([]byte, error){json.Marshal, yaml.Marshal} {
			file, _ := marshal(want)
			if diff := cmp.Diff([]any{want}, values(t, "-", string(file))); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// bomb returns anchors that each use the one before ten times.
func bomb(first, each string) string {
	text := "a0: &a0 " + first + "\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+each+"\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func TestValidateNamesFileLineAndField(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"misspelt.json", "\n{\"id\": \"a\",\n\t\"cmd\": \"x\",\n\t\"instance\": 2}", ":4: /instance: unknown field; did you mean /instances?"},
		{"misplaced.yaml", "id: a\ncmd: x\nminimumHealthCapacity: 1", ":3: /minimumHealthCapacity: unknown field; did you mean /upgradeStrategy/minimumHealthCapacity?"},
		{"nested.yaml", "id: g\napps:\n- {id: a, cmd: x}\n- id: b\n  cmd: x\n  cpus: many", ":6: /apps(1)/cpus: must be a number"},
		{"second.json", "{\"id\": \"a\", \"cmd\": \"x\"}\n[{\"id\": \"b\", \"cmd\": \"x\"},\n{\"id\": \"c\", \"cmd\": \"x\",\n\"mem\": -1}]", ":4: /mem: must be at least 0"},
		{"label.yaml", "id: a\ncmd: x\nlabels:\n  a: b\n  ekiden.deadline: soon", ":5: /labels/ekiden.deadline: must be a duration"},
		{"pod.yaml", "id: a\ncontainers:\n- name: a\n  exec: {command: {shell: x}}", ":3: /containers(0)/resources: is required"},
		{"rootless.yaml", "apps: []", ":1: /id: is required"},
		{"twice.yaml", "id: g\napps: [{id: a, cmd: x}]\n---\nid: g/a\ncmd: x", ":4: /id: /g/a is already defined in "},
		{"comma.json", "{\"id\": \"a\", \"cmd\": \"x\"}\n\n{\"id\": \"b\",\n}", ":4: invalid character '}'"},
		{"comment.json", "// web\n{}", ":1: invalid character '/'"},
		{"cut.json", "{\"id\":\n\"a\"", ":2: unexpected end of JSON input"},
		{"latin1.json", "{\"id\": \"a\", \"cmd\": \"caf\xe9\"}", ": the body is not UTF-8"},
		{"tab.yaml", "id: a\nenv:\n\tA: b", ":3: a tab is used as indentation, and YAML takes only spaces (found character that cannot start any token)"},
		{"key.yaml", "id: a\ncmd: x\ncmd: y", `:3: "cmd" is given twice`},
		{"octal.yaml", "id: a\ninstances: 010", ":2: a number with a leading zero is ambiguous"},
		{"infinite.yaml", "mem: .inf", ":1: the value has no form in JSON"},
		{"tag.yaml", "cmd: !include x", `:1: the tag "!include" is not supported`},
		{"template.yaml", "cmd: {{ command }}", ":1: a key must be text"},
		{"loop.yaml", "a: &a [*a]", ":1: nested more than 128 deep"},
		{"merge-loop.yaml", "a: &a {<<: *a}", ":1: nested more than 128 deep"},
		{"aliases.yaml", bomb(strings.Repeat("x", 100_000), "[%s]"), ":2: the file expands to more than 32 MiB"},
		{"scalar.yaml", "hello", ":1: must be an object"},
		{"empty.yaml", "# nothing\n", ": it holds no definition"},
		{"empty.json", "[]", ": it holds no definition"},
		{"control.json", `{"id": "a", "cmd": "x", "\u001b[2J": 1}`, `:1: /\x1b[2J: unknown field`},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := writeFile(t, c.name, c.text)
			shell{t: t}.start("validate", file).exits(1).says(file+c.want, "found 1 fault").prints("")
		})
	}
}

func TestMergesThatYieldNothingAreBounded(t *testing.T) {
	documents, err := yamlDocuments([]byte(bomb("{}", "{<<: [%s]}")))
	if err != nil {
		t.Fatal(err)
	}
	c := converter{steps: maxYAMLSteps - 10_000}
	if _, err := c.convert(documents[0]); err == nil || !strings.Contains(err.Error(), "expands") {
		t.Errorf("got %v", err)
	}
}

func TestValidateJudgesEachFileAlone(t *testing.T) {
	const app = "{id: a, cmd: x, role: any, secrets: {s: {source: s}}}"
	one, two, missing := writeFile(t, "one.yaml", app), writeFile(t, "two.yaml", app), filepath.Join(t.TempDir(), "missing")
	s := shell{t: t, url: deadURL()}
	s.ok("validate", one, two).prints(one + ": valid (1 definition)\n" + two + ": valid (1 definition)\n")
	s.start("apply", one, two).exits(1).says(two + ":1: /id: /a is already defined in " + one)

	got := decoded[verdict](s.given("id: a\ncmd: x\nmemm: 1").start("validate", "--json", "-", missing, one).exits(1))
	want := verdict{Faults: []fault{{"<stdin>", 3, "/memm", "unknown field; did you mean /mem?"}, {File: missing, Message: "no such file or directory"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	s.ok("validate", "--json", one).prints(`{"valid":true,"faults":[]}` + "\n")
}

func TestValidateHasLimits(t *testing.T) {
	s := shell{t: t}
	s.given("%s", strings.Repeat("- {id: a}\n", 500)).start("validate", "-").exits(1).says("found 100 faults, and stopped looking")
	s.given("%s", strings.Repeat("{}", maxDefinitions+1)).start("validate", "-").exits(1).says("at most 100000 definitions")
	s.given("%s", strings.Repeat(" ", marathon.MaxBodyBytes+1)).start("validate", "-").exits(1).says("<stdin>: one request takes at most 32 MiB")
}

func FuzzSplitFile(f *testing.F) {
	for _, seed := range []string{`{"a": [1, {"b": 2}]} [{}]`, "- &a {x: [1]}\n- {<<: *a, env: {A: 1}}\n---\nid: a", "{\n", "a: &a [*a]"} {
		f.Add([]byte(seed), "/a(1)/b")
	}
	f.Fuzz(func(t *testing.T, text []byte, path string) {
		found, _ := splitFile("-", text)
		for _, d := range found {
			if !json.Valid(d.body) || d.line(path) < 0 {
				t.Errorf("body %q, line %d", d.body, d.line(path))
			}
		}
	})
}
