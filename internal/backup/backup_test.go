package backup_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const fixture = "testdata/format1.backup"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// cluster has one app, whose instances have random ids.
func cluster(t testing.TB, frameworkID string, instances int) *state.State {
	run, _, err := marathon.ParseApp([]byte(`{"id": "/web", "cmd": "serve"}`), "", nil, marathon.Options{})
	must(t, err)
	records, random := state.New(), rand.NewChaCha8([32]byte{})
	put := func(record state.Record) { records.Apply(state.Change{Record: record}) }
	put(&state.Framework{ID: frameworkID, Takeover: true})
	put((*state.Definition)(run.Scaled(instances).At(1, 1, 1)))
	put(&state.Service{ID: "/web", Spec: 1, Target: 1})
	put(&state.Agent{ID: "a1", Hostname: "localhost"})
	for index := range instances {
		var uuid [16]byte
		_, _ = random.Read(uuid[:])
		id := spec.InstanceID("/web", uuid)
		put(&state.Instance{ID: id, RunID: "/web", Version: 1, Index: index, AgentID: "a1", Tasks: []state.Task{{ID: id + "._app.1", State: mesos.TASK_RUNNING}}})
	}
	return records
}

func encoded(t testing.TB, records *state.State) []byte {
	var file bytes.Buffer
	must(t, backup.Backup{View: records.Freeze()}.Write(&file))
	return file.Bytes()
}

func stored(t *testing.T, tree store.Tree) []byte {
	t.Helper()
	records, err := backup.Load(t.Context(), store.New(tree))
	must(t, err)
	return encoded(t, records)
}

func summed(content []byte) []byte {
	sum := sha256.Sum256(content)
	return slices.Concat(content, sum[:])
}

// The fixture is never rewritten: it stands for the backups that users have.
func TestFormat1StillOpens(t *testing.T) {
	b, err := backup.Open(fixture)
	must(t, err)
	summary := backup.Summarize(b.View)
	if want := "groups 1, apps 2, pods 1, versions 4, tasks 6, volumes 1, deployments in progress 0"; summary.String() != want || summary.Role != "services" {
		t.Errorf("%+v, want %s", summary, want)
	}
	if b.Created == 0 || !strings.HasPrefix(b.Source, "Ekiden") || b.View.Run("/prod/web").App.Cmd != "serve" {
		t.Errorf("%+v with %s", b.Header, b.View.Run("/prod/web").JSON())
	}
}

func TestEveryChangeAndEveryCutIsNoticed(t *testing.T) {
	file := encoded(t, cluster(t, "fw", 3))
	b, err := backup.Read(bytes.NewReader(file))
	if must(t, err); !bytes.Equal(encoded(t, b.Records()), file) {
		t.Fatal("the records changed on their way through a file")
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 4
		for _, bad := range [][]byte{flipped, file[:i], append(slices.Clone(file), file[i])} {
			if _, err := backup.Read(bytes.NewReader(bad)); err == nil {
				t.Fatalf("a fault at byte %d went unnoticed", i)
			}
		}
	}
}

func TestRefusedFiles(t *testing.T) {
	dangling := cluster(t, "fw", 1)
	dangling.Apply(state.Change{Record: &state.Agent{ID: "a1"}, Remove: true})
	for file, want := range map[string]error{
		"":                                  backup.ErrNotBackup,
		`{"id": "/web"}`:                    backup.ErrNotBackup,
		"Ekiden backup, format 3\nwhatever": state.ErrNewerFormat,
		"Ekiden backup, format x\n":         backup.ErrDamaged,
		string(encoded(t, dangling)):        backup.ErrDamaged,
		string(summed([]byte(fileStart))):   backup.ErrDamaged,
	} {
		_, err := backup.Read(strings.NewReader(file))
		wantError(t, err, want)
	}
}

const fileStart = "Ekiden backup, format 1\n{}\n"

func TestSaveReplacesOnlyBackups(t *testing.T) {
	dir, b := t.TempDir(), backup.Backup{View: cluster(t, "fw", 1).Freeze()}
	file, other, link := filepath.Join(dir, "backup"), filepath.Join(dir, "state.db"), filepath.Join(dir, "link")
	must(t, os.WriteFile(file, nil, 0o644))
	must(t, os.WriteFile(other, []byte("precious"), 0o600))
	must(t, os.Symlink(other, link))
	must(t, b.Save(file))
	must(t, b.Save(file))
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	for _, path := range []string{other, link, dir, filepath.Join(dir, "absent", "backup")} {
		if b.Save(path) == nil {
			t.Errorf("wrote to %s", path)
		}
	}
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(other); string(text) != "precious" || len(entries) != 3 {
		t.Errorf("the directory has %v, and the other file %q", entries, text)
	}
}

// mortal makes a number of writes, and then no call of it works.
type mortal struct {
	store.Tree
	writes int
	die    context.CancelFunc
}

func (m *mortal) Multi(ctx context.Context, ops ...zkconn.Op) ([]int32, error) {
	if m.writes--; m.writes < 0 {
		m.die()
		return nil, context.Canceled
	}
	return m.Tree.Multi(ctx, ops...)
}

func TestARestoreThatDiesAtAnyWriteLeavesTheOldStateOrTheNew(t *testing.T) {
	old, next := cluster(t, "old", 10), cluster(t, "new", 20_000)
	restored := func(records *state.State) []byte {
		records = records.Fork()
		records.Apply(state.Change{Record: records.Doubt()})
		return encoded(t, records)
	}
	oldFile, nextFile := restored(old), restored(next)
	var outcomes string
	for err := context.Canceled; err != nil; {
		tree := store.NewMemoryTree()
		must(t, backup.Backup{View: old.Freeze()}.Restore(t.Context(), store.New(tree), false))
		wantError(t, backup.Backup{View: next.Freeze()}.Restore(t.Context(), store.New(tree), false), store.ErrNotEmpty)

		ctx, die := context.WithCancel(t.Context())
		err = backup.Backup{View: next.Freeze()}.Restore(ctx, store.New(&mortal{tree, len(outcomes), die}), true)
		die()
		switch found := stored(t, tree); {
		case bytes.Equal(found, oldFile):
			outcomes += "o"
		case bytes.Equal(found, nextFile):
			outcomes += "n"
		default:
			t.Fatalf("neither state after %d writes", len(outcomes))
		}
	}
	if !strings.HasPrefix(outcomes, "oooo") || strings.Contains(outcomes, "no") || !strings.HasSuffix(outcomes, "n") {
		t.Errorf("by number of writes, the store was old or new: %s", outcomes)
	}
}

func TestARestoreBeginsATakeover(t *testing.T) {
	records, into := cluster(t, "fw", 1), store.InMemory()
	records.Apply(state.Change{Record: &state.Framework{ID: "fw"}})
	must(t, backup.Backup{View: records.Freeze()}.Restore(t.Context(), into, false))
	if restored, err := backup.Load(t.Context(), into); err != nil || !restored.Framework().Takeover {
		t.Errorf("%+v, %v", restored.Framework(), err)
	}
}

func TestForgetFramework(t *testing.T) {
	for _, frameworkID := range []string{"removed", ""} {
		in := store.InMemory()
		b, err := backup.Read(bytes.NewReader(encoded(t, cluster(t, frameworkID, 3))))
		must(t, err)
		must(t, b.Restore(t.Context(), in, false))
		must(t, backup.ForgetFramework(t.Context(), in))
		wantError(t, backup.ForgetFramework(t.Context(), in), backup.ErrNothingToForget)
		records, err := backup.Load(t.Context(), in)
		must(t, err)
		if got := backup.Summarize(&records.View); got != (backup.Summary{Apps: 1, Versions: 1}) || records.Agent("a1") != nil {
			t.Errorf("%q: %#v", frameworkID, got)
		}
	}
}

func TestAMemberWithoutAViewServesNoBackup(t *testing.T) {
	w := httptest.NewRecorder()
	backup.Handler("", func(context.Context) (*state.View, error) { return nil, errors.New("no store") }).
		ServeHTTP(w, httptest.NewRequest(http.MethodGet, backup.Path, nil))
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "no store") {
		t.Errorf("%d %s", w.Code, w.Body)
	}
}

// FuzzRead adds the checksum itself, so that the fuzzer reaches what lies behind it.
func FuzzRead(f *testing.F) {
	file, err := os.ReadFile(fixture)
	must(f, err)
	f.Add(file[:len(file)-sha256.Size])
	f.Fuzz(func(t *testing.T, content []byte) {
		if b, err := backup.Read(bytes.NewReader(summed(content))); err == nil {
			_, err = backup.Read(bytes.NewReader(encoded(t, b.Records())))
			must(t, err)
		}
	})
}

func BenchmarkFile(b *testing.B) {
	for _, instances := range []int{10_000, 100_000} {
		records := cluster(b, "fw", instances)
		file := encoded(b, records)
		b.Run(fmt.Sprint("write ", instances), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(encoded(b, records))), "file-bytes")
			}
		})
		b.Run(fmt.Sprint("read ", instances), func(b *testing.B) {
			for b.Loop() {
				_, err := backup.Read(bytes.NewReader(file))
				must(b, err)
			}
		})
	}
}
