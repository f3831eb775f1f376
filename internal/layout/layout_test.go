// Package layout_test holds the module's structure: which packages may import which.
package layout_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/ekiden-mesos/ekiden/"
	tests  = "internal/test"
)

// layers lists the folders from the top down. A package belongs to the longest
// entry that contains it, and imports only from its own layer and those below.
var layers = [][]string{
	{"cmd", "examples", "bench", "internal/test"},
	{"."},
	{"internal/command"},
	{"internal/node"},
	{"internal/api"},
	{"internal/api/v1", "internal/api/v2", "internal/api/access", "internal/api/proxy"},
	{"internal/api/cache", "internal/api/change", "internal/api/events"},
	{"internal/api/lookup"},
	{"internal/api/rest"},
	{"internal/ui", "internal/cli"},
	{"internal/api/wire", "internal/api/openapi", "internal/api/budget", "internal/agents"},
	{"internal/marathon/render", "internal/marathon/migrate", "internal"},
	{"internal/marathon"},
	{"internal/probe"},
	{"internal/commit"},
	{"internal/store"},
	{"scheduler/replay"},
	{"scheduler"},
	{"scheduler/internal/deploy"},
	{"scheduler/internal/queue", "scheduler/internal/maintenance", "scheduler/internal/reconcile"},
	{"scheduler/internal/instances"},
	{"scheduler/internal/subscription", "scheduler/internal/probing", "scheduler/internal/audit"},
	{"scheduler/internal/step"},
	{"scheduler/internal/placement", "scheduler/internal/launch", "scheduler/internal/rollout"},
	{"scheduler/news", "scheduler/permit", "scheduler/spec", "scheduler/state"},
	{"election"},
	{"streams"},
	{"mesosclient"},
	{"internal/zkconn"},
}

// library is what other frameworks build on; it works without the Marathon parts.
var library = []string{"mesosclient", "streams", "election", "scheduler/replay", "internal/zkconn"}

// apart are the packages that only internal/api joins. None imports another.
var apart = []string{"internal/api/v1", "internal/api/v2", "internal/api/access", "internal/api/proxy"}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return pkg == folder || strings.HasPrefix(pkg, folder+"/")
	})
}

// depth returns the index of the package's layer, or -1 if it has none.
func depth(pkg string) int {
	found, longest := -1, 0
	for i, layer := range layers {
		for _, folder := range layer {
			if within(pkg, folder) && len(folder) > longest {
				found, longest = i, len(folder)
			}
		}
	}
	return found
}

// objection says why pkg may not import imported, or returns "".
func objection(pkg, imported string) string {
	target, ours := strings.CutPrefix(imported, module)
	switch {
	case imported == "C":
		return "the binary is built without cgo"
	case !ours, within(pkg, tests):
		return ""
	case depth(pkg) < 0 || depth(target) < 0:
		return "both packages need a place in the list of layers"
	case within(target, tests) && depth(pkg) == 0 && pkg != "cmd/ekiden":
		return ""
	case within(target, tests):
		return "test rigs stay out of the product"
	case depth(target) < depth(pkg):
		return "imports point down the list of layers"
	case within(pkg, apart...) && within(target, apart...):
		return "the two APIs, access and the proxy know nothing of each other"
	case within(pkg, library...) && !within(target, library...):
		return "the library works without the Marathon parts"
	}
	return ""
}

func TestObjections(t *testing.T) {
	for _, c := range []struct {
		pkg, imported string
		allowed       bool
	}{
		{"scheduler", module + "scheduler/spec", true},
		{"scheduler/spec", module + "scheduler", false},
		{"scheduler/internal/instances", module + "scheduler/internal/deploy", false},
		{"streams/offers", module + "mesosclient/recordio", true},
		{"mesosclient", module + "streams", false},
		{"internal/store", module + "internal/node", false},
		{"scheduler/replay", module + "scheduler/spec", false},
		{"internal/node", module + "internal/test/zkrig", false},
		{"cmd/ekiden", module + "internal/test/zkrig", false},
		{"bench", module + "internal/test/zkrig", true},
		{"internal/api/v1", module + "internal/api/v2", false},
		{"internal/api/v2", module + "internal/api/proxy", false},
		{"internal/api/v2", module + "internal/api/cache", true},
		{"internal/api/rest", module + "internal/api", false},
		{"internal/marathon/render", module + "internal/api/wire", false},
		{"internal/marathon", module + "internal/marathon/render", false},
		{"scheduler/spec", module + "internal/marathon", false},
		{"elsewhere", module + "streams", false},
		{"streams", "C", false},
		{"streams", "context", true},
	} {
		if why := objection(c.pkg, c.imported); (why == "") != c.allowed {
			t.Errorf("%s importing %s: objection %q, want allowed=%v", c.pkg, c.imported, why, c.allowed)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	root := os.DirFS("../..")
	files := 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files++
			checkImports(t, root, name)
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("checked %d files: %v", files, err)
	}
}

func checkImports(t *testing.T, root fs.FS, name string) {
	source, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if why := objection(path.Dir(name), imported); why != "" {
			t.Errorf("%s imports %s: %s", name, imported, why)
		}
	}
}

func TestModuleHasNoReplaceDirective(t *testing.T) {
	mod, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if regexp.MustCompile(`(?m)^\s*replace\b`).Match(mod) {
		t.Error("go.mod has a replace directive, which breaks `go install` and users of the library")
	}
}
