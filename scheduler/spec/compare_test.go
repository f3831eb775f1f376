package spec

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCompare(t *testing.T) {
	const one, other = `{"protocol":"COMMAND","command":{"value":"a"}}`, `{"protocol":"COMMAND","command":{"value":"b"}}`
	for _, c := range []struct {
		old, next string
		want      Difference
	}{
		{appWith(""), appWith(`"env":{},"args":[],"tty":false,"cpus":1.0`), Same},
		{appWith(`"dependencies":["x","y"],"constraints":[["a","UNIQUE"],["b","UNIQUE"]]`), appWith(`"dependencies":["y","x"],"constraints":[["b","UNIQUE"],["a","UNIQUE"]]`), Same},
		{appWith(`"healthChecks":[{},` + one + `]`), appWith(`"healthChecks":[` + one + `,{}]`), Same},
		{appWith(`"healthChecks":[` + one + `,` + other + `]`), appWith(`"healthChecks":[` + other + `,` + one + `]`), Restart},
		{appWith(""), appWith(`"labels":{"ekiden.drain":"1s"}`), Cosmetic},
		{podWith("", ""), podWith("", `"labels":{"ekiden.drain":"1s"}`), Cosmetic},
		{appWith(residentFields), appWith(residentFields + `,"residency":{"relaunchEscalationTimeoutSeconds":1}`), Cosmetic},
		{appWith(""), appWith(`"instances":2,"labels":{"ekiden.drain":"1s"}`), Scale},
		{podWith("", ""), podWith("", `"scaling":{"instances":2}`), Scale},
		{appWith(""), appWith(`"instances":2,"labels":{"a":"b"}`), Restart},
		{appWith(""), appWith(`"backoffSeconds":2`), Restart},
		{appWith(`"cmd":null,"args":["a","b"]`), appWith(`"cmd":null,"args":["b","a"]`), Restart},
		{appWith(""), podWith("", `"id":"/a"`), Restart},
	} {
		old, next := mustRun(t, c.old).At(1, 1, 1), mustRun(t, c.next)
		if got := Compare(old, next); got != c.want {
			t.Errorf("%s to %s: %v, want %v", c.old, c.next, got, c.want)
		}
		checkDiffAgrees(t, old, next)
	}
}

func checkDiffAgrees(t fataler, old, next *Run) {
	difference, changes := Compare(old, next), Diff(old, next)
	restarts := slices.ContainsFunc(changes, func(c Change) bool { return c.Restarts })
	if (difference == Same) != (len(changes) == 0) || (difference == Restart) != restarts || Compare(next, old) != difference {
		t.Fatalf("%s to %s is %v, but the changes are %s", old.JSON(), next.JSON(), difference, marshal(changes))
	}
}

func TestDiff(t *testing.T) {
	old := mustRun(t, appWith(`"env":{"A":"1","B":"2"},"ports":[1]`))
	next := mustRun(t, appWith(`"cmd":"a && b","env":{"A":"1"},"ports":[2],"instances":3`))
	var got []string
	for _, c := range Diff(old, next) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%t", c.Path, c.Old, c.New, c.Restarts))
	}
	want := []string{`/cmd|"x"|"a && b"|true`, `/env/B|"2"||true`, `/instances|1|3|false`, `/portDefinitions(0)/port|1|2|true`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	created := Diff(nil, next)
	if len(created) < 10 || slices.ContainsFunc(created, func(c Change) bool { return c.Old != nil || c.Restarts }) {
		t.Errorf("creating gives %s", marshal(created))
	}
}

func TestCheckUpdate(t *testing.T) {
	resident := func(fields string) string { return appWith(residentFields + `,"id":"/g/a",` + fields) }
	for _, c := range []struct {
		old, next string
		force     bool
		path      string
	}{
		{appWith(""), appWith(`"cpus":2,"ports":[0,0]`), false, ""},
		{resident(`"cmd":"x"`), resident(`"cmd":"y","instances":9,"ports":[80]`), false, ""},
		{resident(`"cpus":1`), resident(`"cpus":2`), true, "/cpus"},
		{resident(`"mem":1`), resident(`"mem":2`), true, "/mem"},
		{resident(`"disk":1`), resident(`"disk":2`), true, "/disk"},
		{resident(`"gpus":1`), resident(`"gpus":2`), true, "/gpus"},
		{resident(`"ports":[0]`), resident(`"ports":[0,0]`), true, "/"},
		{resident(`"ports":[1],"requirePorts":true`), resident(`"ports":[2],"requirePorts":true`), true, "/"},
		{resident(`"role":"prod"`), resident(`"role":"g"`), false, "/role"},
		{resident(`"role":"prod"`), resident(`"role":"g"`), true, ""},
		{persistent(""), persistent(`"size":6`), true, "/"},
		{persistent(`"type":"path"`), persistent(`"type":"path","constraints":[["path","LIKE","a"]]`), true, "/"},
		{persistent(""), appWith(""), true, "/"},
		{appWith(""), persistent(""), true, "/"},
		{podWith(podMount, podPersistent), podWith(podMount+`,"resources":{"mem":1}`, podPersistent), true, "/mem"},
		{appWith(""), podWith("", ""), true, "/id"},
	} {
		got := ""
		if err := CheckUpdate(mustRun(t, c.old), mustRun(t, c.next), c.force); err != nil {
			got = strings.Join(faultPaths(asError(t, err)), " ")
		}
		if got != c.path {
			t.Errorf("%s to %s: faults at %q, want %q", c.old, c.next, got, c.path)
		}
	}
	for body, n := range map[string]int{appWith(singleInstance): 2, appWith(withVolumes(dvdiVolume)): 2, podWith("", ""): MaxInstances + 1} {
		if run := mustRun(t, body); CheckUpdate(run, run.Scaled(n), true) == nil {
			t.Errorf("%s was scaled to %d", body, n)
		}
	}
}

func TestCopiesLeaveTheOriginal(t *testing.T) {
	for _, body := range []string{appWith(`"requirePorts":true`), appWith(`"networks":[{"mode":"container/bridge"}]`), podWith("", "")} {
		run := mustRun(t, body)
		c := run.At(3, 1, 2).Scaled(7)
		if run.App != nil {
			c = c.WithServicePorts([]int{10000})
		}
		if !reflect.DeepEqual(run, mustRun(t, body)) {
			t.Errorf("copying changed %s", body)
		}
		if decoded, err := DecodeRun(c.Encode()); err != nil || !reflect.DeepEqual(decoded, c) {
			t.Errorf("the copy %+v differs from what its definition gives: %+v, %v", c, decoded, err)
		}
	}
}

func TestKeepServicePorts(t *testing.T) {
	old := mustRun(t, appWith(`"portDefinitions":[{"port":1,"name":"a"},{"port":2,"name":"b"},{"port":3}]`))
	for fields, want := range map[string][]int{
		`"ports":[0,0,0,0]`: {1, 2, 3, 0},
		`"ports":[0,1]`:     {2, 1},
		`"portDefinitions":[{"name":"new"},{"name":"b"},{"name":"a"}]`: {3, 2, 1},
		`"networks":[{"mode":"container/bridge"}]`:                     {1},
	} {
		if got := mustRun(t, appWith(fields)).KeepServicePorts(old).ServicePorts(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", fields, got, want)
		}
	}
}

func testHash(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

func TestRedacted(t *testing.T) {
	const artifacts = `[{"uri":"https://u:hunter2@h.test/a"},{"uri":"s3://k:hunter2/x@b/a"},{"uri":"https://h.test/a?sig=hunter2"},{"uri":"ftp://u:hunter2?x@h.test/"},{"uri":"u:hunter2@h.test/a"}]`
	const secrets = `"secrets":{"s":{"source":"hunter2"}}`
	for _, body := range []string{
		appWith(secrets + `,"env":{"A":"hunter2","B":{"secret":"s"}},"fetch":` + artifacts + `,"container":{"docker":{"image":"i","parameters":[{"key":"env","value":"A=hunter2"}]}}`),
		appWith(withVolumes(edited(csiVolume, "/store/key", "hunter2"))),
		podWith(`"environment":{"A":"hunter2"},"artifacts":`+artifacts, secrets+`,"environment":{"A":"hunter2"}`),
	} {
		run := mustRun(t, body)
		redacted := run.Redacted(testHash)
		if text := string(redacted.Encode()); strings.Contains(text, "hunter2") {
			t.Errorf("left a credential in %s", text)
		}
		if !reflect.DeepEqual(run, mustRun(t, body)) {
			t.Errorf("redacting changed %s", body)
		}
		for i := range strings.Count(body, "hunter2") {
			parts := strings.SplitAfter(body, "hunter2")
			parts[i] += "0"
			if Compare(redacted, mustRun(t, strings.Join(parts, "")).Redacted(testHash)) != Restart {
				t.Errorf("redacting hides a change to credential %d of %s", i, body)
			}
		}
	}
}

func TestStoredFormIsStable(t *testing.T) {
	// This app breaks today's rules and lacks today's defaults, as one stored by another release might.
	const stored = "A\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02" +
		`{"id":"/A","instances":4,"labels":{"ekiden.later":"x","ekiden.drain":"1s"}}`
	run, err := DecodeRun([]byte(stored))
	if err != nil || run.ID != "/A" || run.Instances != 4 || run.Need.CPUs != 0 || run.Ext.Drain == 0 || run.Version != 3 || run.ConfigVersion != 1 || run.ScaledVersion != 2 {
		t.Errorf("got %+v, %v", run, err)
	}
	for _, bad := range []string{"", stored[:30], "X" + stored[1:], "A0" + stored[2:], stored[:storedHeader] + "null"} {
		if _, err := DecodeRun([]byte(bad)); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

// Apps are mixed from the fields of the other tests' apps, valid or not.
func TestMixedDefinitions(t *testing.T) {
	var fields []string
	for _, body := range seedBodies() {
		if rest, ok := strings.CutPrefix(body, `{"id":"/a","cmd":"x",`); ok {
			if _, _, err := parseRun([]byte(body), permissive); err == nil || asError(t, err).Message == invalidObject && len(fields)%3 == 0 {
				fields = append(fields, strings.TrimSuffix(rest, "}"))
			}
		}
	}
	body := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fields), 0, 3), func(picked []string) []byte { return []byte(appWith(strings.Join(picked, ","))) })
	rapid.Check(t, func(t *rapid.T) {
		old, _, err := ParseApp(body.Draw(t, "old"), "", nil, permissive)
		if err != nil {
			return
		}
		checkRoundTrips(t, old, permissive)
		next, _, err := ParseApp(body.Draw(t, "update"), "", old.App, permissive)
		if err != nil {
			return
		}
		checkRoundTrips(t, next, permissive)
		checkDiffAgrees(t, old, next)
		if Compare(old.Redacted(testHash), next.Redacted(testHash)) != Compare(old, next) {
			t.Fatalf("redacting changes the comparison")
		}
	})
}
