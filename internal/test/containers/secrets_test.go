package containers

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/ekiden-mesos/ekiden/internal/store"
)

// The values have what a shell would act on. Each has a word that no quoting changes, which is what is searched for.
const (
	password = `Zq7vKw3xPm9 'a' "b" $HOME \n %s`
	settings = "token = Hn4rTy8cLb2\nuser = `id`\n"
)

// testSecrets gives each engine a secret as a variable and another as a file, and then looks for them where they must not be.
func (c *cluster) testSecrets(t *testing.T) {
	c.must(t, password, "secret", "set", "/password")
	c.must(t, settings, "secret", "set", "/settings")
	var services []service
	for _, e := range engines {
		s := service{
			name: "discreet-" + string(e), engine: e,
			fields:  `"secrets": {"password": {"source": "/password"}, "settings": {"source": "/settings"}}`,
			env:     `"PASSWORD": {"secret": "password"}`,
			volumes: `{"containerPath": "/etc/shop/settings", "secret": "settings"}`,
		}
		if e == pod {
			s.volumes, s.mounts = `{"name": "settings", "secret": "settings"}`, `{"name": "settings", "mountPath": "/etc/shop/settings"}`
		}
		c.create(t, s)
		services = append(services, s)
	}
	for _, s := range services {
		i := c.awaitInstance(t, s)
		i.want(t, `printf %s "$PASSWORD"`, password)
		i.want(t, "cat /etc/shop/settings; echo end", settings+"end")
	}

	// The store, the backup and the recording may be compressed, so each is also searched as Ekiden reads it.
	backup := filepath.Join(t.TempDir(), "backup")
	c.must(t, "", "backup", "--url", c.member.URL, backup)
	dump, _ := c.must(t, "", "state", "dump", "--backup", backup)
	replay, _ := c.must(t, "", "replay", c.recording)
	for place, text := range map[string]string{"the dump": dump, "the replay": replay} {
		if !strings.Contains(text, services[0].name) {
			t.Errorf("%s does not have the apps: %s", place, tail(text))
		}
		wantNoSecret(t, place, text)
	}
	wantNoSecret(t, "the store", readFile(t, filepath.Join(c.member.Options.DataDir, store.FileName)))
	wantNoSecret(t, "the backup", readFile(t, backup))
	wantNoSecret(t, "the recording", shell(t, `cat "$1"*`, c.recording))
	wantNoSecret(t, "the log", c.member.Log())
	wantNoSecret(t, "the member's environment", readFile(t, filepath.Join("/proc", strconv.Itoa(c.member.PID()), "environ")))

	processes, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	for _, process := range processes {
		// Mesos passes all of a Docker task's variables as arguments of `docker run`, as docs/reference/secrets.md warns.
		if args, _ := process.CmdLine(); len(args) > 0 && (args[0] != "docker" || !slices.Contains(args, "run")) {
			wantNoSecret(t, "the command line of "+args[0], strings.Join(args, " "))
		}
	}
}

func wantNoSecret(t *testing.T, place, text string) {
	t.Helper()
	for _, word := range []string{"Zq7vKw3xPm9", "Hn4rTy8cLb2"} {
		forms := []string{word}
		// In base64 a word has three forms, depending on where in the data it begins.
		for skip := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(word[skip:skip+9])))
		}
		for _, form := range forms {
			if strings.Contains(text, form) {
				t.Errorf("%s has the secret %s, as %s", place, word, form)
			}
		}
	}
}
