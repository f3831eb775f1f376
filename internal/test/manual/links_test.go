package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const checkout = "../../.."

var (
	fenced   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID  = regexp.MustCompile(`[^\pL\pN _-]`)
	pagePath = regexp.MustCompile(`\bdocs/[\w/-]+\.md\b`)
)

// sources returns the text of every file that can name a page, by its path.
func sources(t *testing.T, root fs.FS) map[string]string {
	t.Helper()
	kinds := []string{".md", ".go", ".sh", ".yml", ".service", ".js", ""}
	texts := map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"bin", "dist", "node_modules", "testdata"}, entry.Name())):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !slices.Contains(kinds, path.Ext(name)) || name == "internal/test/manual/links_test.go":
			return nil
		}
		text, err := fs.ReadFile(root, name)
		texts[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

// anchors returns the ids that GitHub gives to the headings of a page.
func anchors(page string) (ids []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		ids = append(ids, strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return ids
}

// deadLinks returns each link, and each path of a page in other files, that leads nowhere.
func deadLinks(t *testing.T, root fs.FS) (dead []string) {
	t.Helper()
	texts := sources(t, root)
	for name, text := range texts {
		for _, page := range pagePath.FindAllString(text, -1) {
			if _, found := texts[page]; !found && path.Ext(name) != ".md" {
				dead = append(dead, name+": "+page)
			}
		}
		if path.Ext(name) != ".md" {
			continue
		}
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(root, target); err != nil || anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				dead = append(dead, name+": "+match[1])
			}
		}
	}
	slices.Sort(dead)
	return dead
}

func TestLinksResolve(t *testing.T) {
	for _, dead := range deadLinks(t, os.DirFS(checkout)) {
		t.Errorf("%s leads nowhere", dead)
	}
}

func TestDeadLinksAreFound(t *testing.T) {
	got := deadLinks(t, fstest.MapFS{
		"docs/a.md": {Data: []byte("# The `x_y` flag\n[1](#the-x_y-flag) [2](b.md#two) [3](b.md#comment) [4](c.md) [5](../main.go)")},
		"docs/b.md": {Data: []byte("## Two\n```sh\n# comment\n[6](d.md)\n```\n")},
		"main.go":   {Data: []byte("// See docs/a.md and docs/e.md.")},
	})
	if want := []string{"docs/a.md: b.md#comment", "docs/a.md: c.md", "main.go: docs/e.md"}; !slices.Equal(got, want) {
		t.Errorf("dead links %q, want %q", got, want)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	texts := sources(t, os.DirFS(path.Join(checkout, "docs")))
	for name := range texts {
		if name != "README.md" && !strings.Contains(texts["README.md"], "]("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}
