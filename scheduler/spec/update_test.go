package spec_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestCheckUpdate(t *testing.T) {
	resident := func(fields string) string { return appWith(residentFields + `,"id":"/g/a",` + fields) }
	for _, c := range []struct {
		old, next string
		force     bool
		path      string
	}{
		{appWith(""), appWith(`"cpus":2,"ports":[0,0]`), false, ""},
		{resident(`"cmd":"x"`), resident(`"cmd":"y","instances":9,"ports":[80]`), false, ""},
		{resident(`"cpus":1`), resident(`"cpus":2`), false, ""},
		{resident(`"mem":1`), resident(`"mem":2`), false, ""},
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
		{podWith(podMount, podPersistent), podWith(podMount+`,"resources":{"disk":1}`, podPersistent), true, "/disk"},
		{appWith(""), podWith("", ""), true, "/id"},
	} {
		got := ""
		err := spec.CheckUpdate(mustRun(t, c.old), mustRun(t, c.next), c.force)
		if refusal, ok := errors.AsType[*spec.Error](err); ok {
			for _, detail := range refusal.Details {
				got += detail.Path
			}
		}
		if got != c.path || (err == nil) != (c.path == "") {
			t.Errorf("%s to %s: faults at %q, want %q", c.old, c.next, got, c.path)
		}
	}
	for body, n := range map[string]int{appWith(singleInstance): 2, appWith(withVolumes(dvdiVolume)): 2, podWith("", ""): spec.MaxInstances + 1} {
		if run := mustRun(t, body); spec.CheckUpdate(run, run.Scaled(n), true) == nil {
			t.Errorf("%s was scaled to %d", body, n)
		}
	}
}

func TestExclusiveVolumes(t *testing.T) {
	singleWriter := edited(csiVolume, "SINGLE_NODE_WRITER", "MULTI_NODE_SINGLE_WRITER")
	for volume, want := range map[string][]string{
		dvdiVolume:   {"dvdi:v"},
		csiVolume:    {"csi:v"},
		singleWriter: {"csi:v"},

		edited(singleWriter, "RW", "RO"):                     nil,
		edited(dvdiVolume, `"name"`, `"shared":true,"name"`): nil,
	} {
		if got := mustRun(t, appWith(withVolumes(volume))).ExclusiveVolumes(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", volume, got, want)
		}
	}
}
