package backup_test

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The release that had format 1 wrote the files in testdata/format1, which are never
// rewritten. Each store has a snapshot and a journal after it, with a canary, a daemon,
// a pod and a resident task. A dump is that release's `ekiden state dump` of the store.

func unzipped(t *testing.T, name string) []byte {
	t.Helper()
	packed, err := os.ReadFile("testdata/format1/" + name + ".gz")
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	return data
}

// wantDump reads each line into a record of today's type, so a later field is expected to be zero.
func wantDump(t *testing.T, view *state.View, name string) {
	t.Helper()
	lines := slices.Collect(bytes.Lines(unzipped(t, name)))
	records := slices.Collect(view.Records())
	if len(records) != len(lines) {
		t.Fatalf("got %d records, want %d", len(records), len(lines))
	}
	for i, record := range records {
		var line struct{ Record json.RawMessage }
		must(t, json.Unmarshal(lines[i], &line))
		if definition, ok := record.(*state.Definition); ok {
			// That release left a pod's empty placement out of its JSON.
			if got := bytes.Replace((*spec.Run)(definition).JSON(), []byte(`"placement":{},`), nil, 1); !bytes.Equal(got, line.Record) {
				t.Errorf("got %s, want %s", got, line.Record)
			}
			continue
		}
		want := reflect.New(reflect.TypeOf(record).Elem()).Interface()
		must(t, json.Unmarshal(line.Record, want))
		if diff := cmp.Diff(want, any(record)); diff != "" {
			t.Errorf("line %d of %s (-want +got):\n%s", i+1, name, diff)
		}
	}
}

// wantUpgrade reads a store in format 1, in both formats, and in the present one alone.
func wantUpgrade(t *testing.T, s *store.Store, term election.Term, dump string) {
	if info, err := s.Info(t.Context()); err != nil || info.Format != 1 || info.Snapshot == 0 || info.Head <= info.Snapshot {
		t.Fatalf("the fixture is %+v: %v", info, err)
	}
	load := func() *state.View {
		t.Helper()
		records, err := backup.Load(t.Context(), s)
		must(t, err)
		must(t, backup.Check(records))
		wantDump(t, &records.View, dump)
		return records.Freeze()
	}
	view := load()
	w, err := s.Open(t.Context(), term)
	must(t, err)
	instance := slices.Collect(view.AllInstances())[0]
	entry, err := state.AppendEntry(nil, state.Change{Record: instance, Remove: true}, state.Change{Record: instance})
	must(t, err)
	seq, err := w.Append(t.Context(), entry)
	must(t, err)
	must(t, w.Snapshot(t.Context(), seq, load().WriteSnapshot))
	load()
}

func TestAFormat1FileStoreOpensWhole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, store.FileName), unzipped(t, "state.db"), 0o600))
	s, err := store.OpenFile(dir)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	wantUpgrade(t, s, election.Term{Number: 1}, "bbolt.dump")
}

func TestAFormat1ZooKeeperStoreOpensWhole(t *testing.T) {
	conn, err := election.Connect(zkrig.Start(t, 1).URL("/ekiden"), election.Options{SessionTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer conn.Close()
	const candidate = election.MembersPath + "/leader"
	must(t, conn.Ensure(t.Context(), candidate))
	for line := range strings.Lines(string(unzipped(t, "zookeeper.nodes"))) {
		path, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		data, err := hex.DecodeString(digits)
		must(t, err)
		_, err = conn.Multi(t.Context(), zkconn.Create(path, data))
		must(t, err)
	}
	wantUpgrade(t, store.New(conn), election.Term{Number: 9, Node: candidate}, "zookeeper.dump")
}

func TestAFormat1BackupOpensWholeAndIsCopiedAsItIs(t *testing.T) {
	file, err := os.ReadFile("testdata/format1/zookeeper.backup")
	must(t, err)
	b, err := backup.Read(bytes.NewReader(file))
	must(t, err)
	wantDump(t, b.View, "zookeeper.dump")

	var copied, changed bytes.Buffer
	if must(t, b.Write(&copied)); !bytes.Equal(copied.Bytes(), file) {
		t.Error("the release that made the backup could not restore this copy of it")
	}
	b.Source = "elsewhere"
	must(t, b.Write(&changed))
	if !strings.HasPrefix(changed.String(), "Ekiden backup, format 2\n") {
		t.Errorf("a changed backup starts with %.24q", &changed)
	}
	b, err = backup.Read(&changed)
	must(t, err)
	wantDump(t, b.View, "zookeeper.dump")
}
