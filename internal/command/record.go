package command

import (
	"net/url"

	"github.com/ekiden-mesos/ekiden/internal/recording"
)

const maxRecordMiB = 1 << 30

type recordFlags struct {
	Path     string `name:"record" placeholder:"FILE" help:"While leading, record all that the scheduler is given and decides, for ekiden replay."`
	LimitMiB int64  `name:"record_max_size" default:"256" help:"MiB that the recording and its earlier parts may take."`
}

// attach gives the member its recorder, if it is to have one. The caller must call stop.
func (f recordFlags) attach(m *member) (stop func(), err error) {
	if f.LimitMiB < 1 || f.LimitMiB > maxRecordMiB {
		return nil, badFlagf("--record_max_size: give a number of MiB from 1 to %d", maxRecordMiB)
	}
	if f.Path == "" {
		return func() {}, nil
	}
	recorder, err := recording.NewRecorder(recording.Config{Path: f.Path, Limit: f.LimitMiB << 20, Release: m.API.Info.Version, Log: m.Log})
	if err != nil {
		return nil, badFlagf("--record: %v", err)
	}
	m.Recorder = recorder
	return recorder.Close, nil
}

// publicLink drops the credentials from a link that Mesos shows to all its users, and that recordings hold.
func publicLink(link string) string {
	if parsed, err := url.Parse(link); err == nil && parsed.Host != "" && parsed.User == nil {
		return link
	}
	return withoutCredentials(link)
}
