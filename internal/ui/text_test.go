package ui_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const markup = `<img src=x onerror="document.title=1"><script>document.title=1</script></textarea><b>é&amp;大</b>`

// seeText waits for the markup to show as text, and checks that none of it became an element.
func (b *browser) seeText(selector string) {
	b.t.Helper()
	b.see(selector, markup)
	b.count(":is(main, dialog, #notices) :is(img, script, b)", 0)
}

func TestMarkupInDefinitionsAndLogsIsText(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	cmd := fmt.Sprintf("echo '%s'; echo 'error %[1]s' >&2; sleep 1000", markup)
	b.member.Deploy(t, "/web", fmt.Sprintf(`{"cmd": %q, "labels": {%q: %[2]q}}`, cmd, markup))

	b.open("/apps/web?tab=definition")
	b.seeText("dd code:not(.chip)")
	b.seeText(".chip")
	b.picture("definition")
	b.press(".tabs", "Versions")
	b.seeText("td code")
	b.seeText("ins")
	b.press(".tabs", "Logs")
	b.seeText(".log")
	b.press("main", "stderr")
	b.see(".log", "error "+markup)
	b.picture("logs")

	b.press("main", "Edit")
	b.until("the command", `(cmd) => document.querySelector('[name="/cmd"]')?.value === cmd`, cmd)
	b.fill("/cmd", "sleep 1")
	b.press("main", "Review")
	b.seeText("dialog del")

	b.provoked.Store(true)
	if refused := eval[bool](b, `() => { try { document.createElement('p').innerHTML = '<b>'; return false; } catch { return true; } }`); !refused {
		t.Error("the policy lets a script parse markup")
	}
	noderig.Eventually(t, "the console reports the breach", func() bool { return !b.provoked.Load() })
}

func TestMarkupInTaskMessagesIsText(t *testing.T) {
	t.Parallel()
	chromium(t)
	master := mesostest.New(t, mesostest.Config{Agents: 1})
	b := browse(t, noderig.Options{Master: master.URL(), Args: []string{"--mesos_role", "data"}})
	b.open("/apps/db")
	b.see(".empty", "Not found")

	// An instance with a volume stays listed after its task has failed.
	b.member.Deploy(t, "/db", `{"cmd": "true", "backoffSeconds": 300,
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`)
	master.Do(func(m *model.Master) {
		m.SetBehave(func(*mesos.TaskInfo) model.Behaviour { return model.Behaviour{LaunchError: markup} })
	})
	b.press("tbody", "Kill")
	b.see("dialog", "Destroy its persistent volumes")
	b.confirm("Kill")
	b.seeText("tbody .note")
	b.seeText(".summary")
	b.see(".summary .notice", "the next launch is in ")
	b.picture("failed")
	b.press(".tabs", "Explain")
	b.seeText("dd code")

	master.Do(func(m *model.Master) { m.SetBehave(nil) })
	b.press("main", "Launch now")
	b.see(".summary", "1 of 1 running")
}

func TestLogsAreFollowedAndPaged(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	signal := filepath.Join(t.TempDir(), "signal")
	// The colour code is cut in two by the wait.
	cmd := fmt.Sprintf("echo opening; seq 30000; printf '\\033[1;3'; until [ -e '%s' ]; do sleep 0.1; done; printf '2mclosing\\033[0m\\n'; sleep 1000", signal)
	b.member.Deploy(t, "/web", fmt.Sprintf(`{"cmd": %q}`, cmd))
	b.open("/apps/web?tab=logs")
	b.see(".log", "29999\n30000\n")
	if err := os.WriteFile(signal, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.see(".log", "29999\n30000\nclosing\n")
	b.until("the end to be in view", `() => { const e = document.querySelector('.log'); return e.scrollTop + e.clientHeight > e.scrollHeight - 8; }`)

	b.press("main", "Start")
	b.see(".log", "opening\n1\n2\n")
	b.press("main", "Later")
	b.see(".pager", "Bytes 65,536–131,072")
	b.press("main", "Follow")
	b.see(".log", "closing")
}
