package marathon

import (
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestAnUpdateIsTranslatedBeforeItIsChecked(t *testing.T) {
	for fields, means := range map[string]string{
		`"ports":[1],"portDefinitions":[{"port":2}]`: `"portDefinitions":[{"port":2}]`,
		`"container":{"type":"MESOS","docker":{"image":"i","network":"BRIDGE","portMappings":[{"containerPort":80}]}}`: `"networks":[{"mode":"container/bridge"}],
			"container":{"type":"MESOS","docker":{"image":"i"},"portMappings":[{"containerPort":80}]}`,
	} {
		for _, base := range []*spec.App{nil, mustRun(t, appWith("")).App} {
			run, _, err := ParseApp([]byte(appWith(fields)), "/a", base, permissive)
			if err != nil || spec.Compare(run, mustRun(t, appWith(means))) != spec.Same {
				t.Errorf("%s: %s, %v", fields, AppendJSON(nil, run), err)
			}
		}
	}
}

func TestWhatTheDockerEngineDropsIsRefused(t *testing.T) {
	const secret = `"secrets":{"s":{"source":"/store/key"}},"env":{"A":{"secret":"s"}}`
	stored := mustRun(t, appWith(secret+`,"container":{"type":"MESOS","docker":{"image":"i"},"volumes":[{"containerPath":"s","secret":"s"},`+csiVolume+`]}`))
	stored.App.Container.Type = spec.DockerEngine
	_, _, err := parseRun(stored.JSON(), permissive)
	if got := faultPaths(asError(t, err)); !slices.Equal(got, []string{"/container/volumes(1)", "/secrets/s/source"}) {
		t.Errorf("faults at %v", got)
	}
	opts := permissive
	opts.Current = func(string) *spec.Run { return stored }
	for update, accepted := range map[string]bool{`{"instances":0}`: true, `{"mem":1}`: false} {
		if _, _, err := ParseApp([]byte(update), "/a", stored.App, opts); (err == nil) != accepted {
			t.Errorf("%s: %v", update, err)
		}
	}
}

func TestFieldsThatTheMasterIsTooOldFor(t *testing.T) {
	const limits = `"resourceLimits":{"cpus":2}`
	for release, want := range map[Release][]string{
		"1.9.1":      {"/resourceLimits", "/container/volumes(0)/external", "/containers(0)/resourceLimits"},
		"1.10.0-rc1": {"/container/volumes(0)/external"},
		"1.11.0":     nil, "2.0.0": nil, "": nil,
	} {
		opts, got := permissive, []string(nil)
		opts.Mesos = func() Release { return release }
		for _, body := range []string{appWith(limits + "," + withVolumes(csiVolume)), podWith(limits, "")} {
			_, warnings, err := parseRun([]byte(body), opts)
			if err != nil {
				t.Fatal(err)
			}
			for _, w := range warnings {
				got = append(got, w.Path)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: warnings at %v", release, got)
		}
	}
}

func TestAnImportedPodWithoutANetworkKeepsItsContainerPort(t *testing.T) {
	imported, later := permissive, permissive
	imported.Imported = true
	run, _, err := parseRun([]byte(podWith(`"endpoints":[{"name":"e","containerPort":80}]`, "")), imported)
	if err != nil || run.Ports[0].ContainerPort != 80 || !run.Ports[0].WantsHostPort || !run.HostNetwork() {
		t.Fatalf("%+v, %v", run, err)
	}
	later.Current = func(string) *spec.Run { return run }
	checkRoundTrips(t, run, later)
}
