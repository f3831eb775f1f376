//go:build !unix

package local

import (
	"errors"
	"os"
	"os/exec"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

type group struct{}

func startGroup(*exec.Cmd) (*group, error) {
	return nil, errors.New("local agents run processes only on Unix; simulate them instead")
}

func (*group) id() int          { return 0 }
func (*group) signal(bool)      {}
func (*group) wait() model.Exit { return model.Exit{} }
func lockFile(*os.File) error   { return nil }
