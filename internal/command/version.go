package command

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

const module = "github.com/ekiden-mesos/ekiden"

// version is set by the linker in releases.
var version string

// build returns the version, and the commit if the toolchain recorded it.
func build() (name, commit string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return cmp.Or(version, "devel"), ""
	}
	// In a program that adds operators, the main module's version and commit are not Ekiden's.
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return cmp.Or(version, dependency.Version), ""
		}
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value
		}
	}
	if name = cmp.Or(version, info.Main.Version); name == "" || name == "(devel)" {
		name = "devel"
	}
	return name, commit
}

type versionCommand struct{}

func (versionCommand) Run(c *console) error {
	name, _ := build()
	_, err := fmt.Fprintf(c.stdout, "ekiden %s (%s, %s/%s)\n", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
