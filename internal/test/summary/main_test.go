package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheReportOfARealRun(t *testing.T) {
	for name, c := range map[string]struct {
		tests        string
		fails        bool
		says, hushes []string
	}{
		"passes": {
			tests: `func TestA(t *testing.T) { t.Log("chatter") }`,
			says:  []string{"ok  \tsample", "No test was skipped.\n"}, hushes: []string{"chatter", "TestA"},
		},
		"skips and fails": {
			tests: `func TestA(t *testing.T) { t.Log("chatter"); t.Skip("no disk") }
				func TestB(t *testing.T) { for range 4 { t.Run("x", func(t *testing.T) { t.Skip("no net") }) } }
				func TestC(t *testing.T) { t.Error("broken") }`,
			fails:  true,
			says:   []string{"broken", "--- FAIL: TestC", "FAIL\tsample", "skipped:\n    1  no disk\n       TestA\n    4  no net\n", "TestB/x#02 and 1 more\n"},
			hushes: []string{"chatter", "=== RUN"},
		},
		"is cut short":     {tests: `func TestA(t *testing.T) { go panic("boom"); select {} }`, fails: true, says: []string{"panic: boom", "FAIL\tsample"}},
		"does not compile": {tests: `func TestA(t *testing.T) { missing() }`, fails: true, says: []string{"undefined: missing", "FAIL\tsample"}},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("go", "test", "-json", "-vet=off", "-ldflags=-w", ".")
			cmd.Dir = t.TempDir()
			for file, text := range map[string]string{"go.mod": "module sample\ngo 1.26\n", "a_test.go": "package sample\nimport \"testing\"\n" + c.tests} {
				if err := os.WriteFile(filepath.Join(cmd.Dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var out strings.Builder
			if err := run(cmd, &out); (err != nil) != c.fails {
				t.Errorf("the run ended with %v", err)
			}
			for _, want := range c.says {
				if !strings.Contains(out.String(), want) {
					t.Errorf("%q is missing from\n%s", want, &out)
				}
			}
			for _, unwanted := range c.hushes {
				if strings.Contains(out.String(), unwanted) {
					t.Errorf("%q is in\n%s", unwanted, &out)
				}
			}
		})
	}
}
