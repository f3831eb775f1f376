package spec_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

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
		if decoded, err := spec.DecodeRun(c.Encode()); err != nil || !reflect.DeepEqual(decoded, c) {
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

func TestRedacted(t *testing.T) {
	const artifacts = `[{"uri":"https://u:hunter2@h.test/a"},{"uri":"s3://k:hunter2/x@b/a"},{"uri":"https://h.test/a?sig=hunter2"},{"uri":"ftp://u:hunter2?x@h.test/"},{"uri":"u:hunter2@h.test/a"}]`
	const secrets = `"secrets":{"s":{"source":"hunter2"}}`
	for _, body := range []string{
		appWith(secrets + `,"env":{"A":"hunter2","B":{"secret":"s"}},"fetch":` + artifacts + `,"container":{"type":"MESOS"}`),
		appWith(`"container":{"docker":{"image":"i","parameters":[{"key":"env","value":"A=hunter2"}]}}`),
		appWith(withVolumes(edited(csiVolume, "/store/key", "hunter2"))),
		`{"id":"/a","cmd":"hunter2","labels":{"l":"hunter2"},"portDefinitions":[{"labels":{"l":"hunter2"}}],
			"healthChecks":[{"protocol":"COMMAND","command":{"value":"hunter2"}}],"check":{"exec":{"command":{"shell":"hunter2"}}}}`,
		`{"id":"/a","args":["x","hunter2"],"networks":[{"mode":"container/bridge","labels":{"l":"hunter2"}}],
			"container":{"type":"MESOS","portMappings":[{"labels":{"l":"hunter2"}}]}}`,
		podWith(`"exec":{"command":{"argv":["hunter2"]}},"labels":{"l":"hunter2"},"healthCheck":{"exec":{"command":{"shell":"hunter2"}}},
			"check":{"exec":{"command":{"shell":"hunter2"}}},"endpoints":[{"name":"e","labels":{"l":"hunter2"}}],
			"image":{"kind":"DOCKER","id":"i","labels":{"l":"hunter2"}}`, `"labels":{"l":"hunter2"}`),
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
			if spec.Compare(redacted, mustRun(t, strings.Join(parts, "")).Redacted(testHash)) != spec.Restart {
				t.Errorf("redacting hides a change to credential %d of %s", i, body)
			}
		}
	}
}

func TestStoredFormIsStable(t *testing.T) {
	// This app breaks today's rules and lacks today's defaults, as one stored by another release might.
	const stored = "A\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02" +
		`{"id":"/A","instances":4,"labels":{"ekiden.later":"x","ekiden.drain":"1s"}}`
	run, err := spec.DecodeRun([]byte(stored))
	if err != nil || run.ID != "/A" || run.Instances != 4 || run.Need.CPUs != 0 || run.Ext.Drain == 0 || run.Version != 3 || run.ConfigVersion != 1 || run.ScaledVersion != 2 {
		t.Errorf("got %+v, %v", run, err)
	}
	for _, bad := range []string{"", stored[:30], "X" + stored[1:], "A0" + stored[2:], stored[:1+3*8] + "null"} {
		if _, err := spec.DecodeRun([]byte(bad)); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

func TestAccepts(t *testing.T) {
	unsaid, said := mustRun(t, appWith("")), mustRun(t, appWith(`"acceptedResourceRoles":["prod"]`))
	for policy, want := range map[spec.AcceptPolicy][2]bool{spec.AcceptAny: {true, true}, spec.AcceptUnreserved: {true, false}, spec.AcceptReserved: {false, true}} {
		if got := [2]bool{unsaid.Accepts("*", policy), unsaid.Accepts("prod", policy)}; got != want || unsaid.Accepts("other", policy) {
			t.Errorf("policy %d accepts %v, want %v", policy, got, want)
		}
		if said.Accepts("*", policy) || !said.Accepts("prod", policy) {
			t.Errorf("policy %d overrides acceptedResourceRoles", policy)
		}
	}
}
