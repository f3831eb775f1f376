package mesosclient

import (
	"strings"
	"testing"
	"time"
)

func TestMasterAddresses(t *testing.T) {
	for list, want := range map[string]string{
		"m1:5051":                          "http://m1:5051/api/v1/scheduler",
		"m1":                               "http://m1:5050/api/v1/scheduler",
		"[::1]:5050":                       "http://[::1]:5050/api/v1/scheduler",
		"http://m1":                        "http://m1:80/api/v1/scheduler",
		"https://m1/":                      "https://m1:443/api/v1/scheduler",
		"https://proxy:8443/mesos/":        "https://proxy:8443/mesos/api/v1/scheduler",
		"http://m1:5050/api/v1/scheduler/": "http://m1:5050/api/v1/scheduler",
		"m1:1, https://m2:2":               "http://m1:1/api/v1/scheduler https://m2:2/api/v1/scheduler",
	} {
		masters, err := parseMasters(list, false)
		must(t, err)
		var got []string
		for _, master := range masters {
			got = append(got, master.base()+master.path)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", list, got, want)
		}
	}
}

func TestRedirectLocations(t *testing.T) {
	for _, row := range []struct {
		location string
		secure   bool
		want     string // empty if refused
	}{
		{"//m2:5050/master/api/v1/scheduler", false, "http://m2:5050/master/api/v1/scheduler"},
		{"//m2:5050/master/api/v1/scheduler", true, "https://m2:5050/master/api/v1/scheduler"},
		{"//m2:5050", false, "http://m2:5050/api/v1/scheduler"},
		{"//[::1]:5050/", false, "http://[::1]:5050/api/v1/scheduler"},
		{"m2:5051", false, "http://m2:5051/api/v1/scheduler"},
		{"10.0.0.2:5050/api/v1/scheduler", true, "https://10.0.0.2:5050/api/v1/scheduler"},
		{"/leader/api/v1/scheduler", false, "http://m1:5050/leader/api/v1/scheduler"},
		{"https://m2/a b", false, "https://m2:443/a%20b"},
		{"http://m2:5050/api/v1/scheduler", true, ""},
		{"ftp://m2", false, ""},
		{"//m2:0", false, ""},
		{"", false, ""},
	} {
		from := endpoint{secure: row.secure, host: "m1:5050", path: schedulerPath}
		got := ""
		if next, err := from.redirect(row.location); err == nil {
			got = next.base() + next.path
		}
		if got != row.want {
			t.Errorf("%q from %s: got %q, want %q", row.location, from.base(), got, row.want)
		}
	}
}

func FuzzRedirect(f *testing.F) {
	for _, seed := range []string{"//m:5050/master/api/v1/scheduler", "m:1", "/a%0d%0a", "http://u:p@[::1%25lo]:1/?q"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, location string) {
		next, err := endpoint{secure: true, host: "m:1", path: schedulerPath}.redirect(location)
		if err == nil && (!next.secure || !strings.HasPrefix(next.path, "/") || strings.ContainsAny(next.path, " \r\n")) {
			t.Fatalf("%q leads to %+v", location, next)
		}
	})
}

func TestBadConfigIsRefusedWithoutShowingSecrets(t *testing.T) {
	for _, config := range []Config{
		{},
		{Master: "127.0.0.1:5050,"},
		{Master: "127.0.0.1:port"},
		{Master: "127.0.0.1:70000"},
		{Master: "tcp://127.0.0.1:5050"},
		{Master: "http://alice:hunter2@127.0.0.1:5050"},
		{Master: "http://alice:hunter2,x@127.0.0.1:5050"},
		{Master: "zk://alice:hunter2@127.0.0.1:2181"},
		{Master: "127.0.0.1", Secret: "hunter2"},
		{Master: "127.0.0.1", Principal: "alice:hunter2"},
		{Master: "127.0.0.1", Window: -1},
		{Master: "127.0.0.1", CallTimeout: -time.Second},
	} {
		if _, err := New(config); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}
