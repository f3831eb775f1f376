package marathon_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func parseJob(labels, fields string, base *spec.App) (*spec.Run, error) {
	body := fmt.Sprintf(`{"id":"j","cmd":"work","labels":{%s}%s}`, labels, fields)
	run, _, err := marathon.ParseApp([]byte(body), "", base, marathon.Options{MesosRole: "web", Offline: true})
	return run, err
}

func TestJobsThatAreRefused(t *testing.T) {
	const job = `"ekiden.mode":"job",`
	for _, c := range []struct{ labels, fields, want string }{
		{job + `"ekiden.schedule":"0 0 30 2 *"`, "", "never fires"},
		{job + `"ekiden.schedule":"0 0 31 4,6 *"`, "", "never fires"},
		{job + `"ekiden.schedule":"* * * * * *"`, "", "five cron fields"},
		{job + `"ekiden.schedule":"61 * * * *"`, "", "five cron fields"},
		{job + `"ekiden.schedule":""`, "", "five cron fields"},
		{job + `"ekiden.schedule":"@every 1m"`, "", "five cron fields"},
		{job + `"ekiden.schedule":"@manual"`, "", "five cron fields"},
		{job + `"ekiden.schedule":"TZ=Asia/Tokyo 0 0 * * *"`, "", "goes in ekiden.timezone"},
		{job + `"ekiden.schedule":"@daily","ekiden.timezone":"Mars/Olympus"`, "", "not a time zone"},
		{job + `"ekiden.schedule":"@daily","ekiden.timezone":"localtime"`, "", "not a time zone"},
		{job + `"ekiden.schedule":"@daily","ekiden.timezone":"Local"`, "", "must name a time zone"},
		{job + `"ekiden.timezone":"UTC"`, "", "needs ekiden.schedule"},
		{job + `"ekiden.retries":"-1"`, "", "from 0 to 1000"},
		{job + `"ekiden.timeout":"0s"`, "", "from 1s"},
		{job + `"ekiden.overlap":"queue"`, "", "skip, allow or replace"},
		{`"ekiden.schedule":"@daily"`, "", "needs ekiden.mode=job"},
		{`"ekiden.mode":"job"`, `,"healthChecks":[{"protocol":"TCP"}]`, "health or readiness"},
		{`"ekiden.mode":"job"`, `,"container":{"type":"MESOS","volumes":[{"containerPath":"d","mode":"RW","persistent":{"size":1}}]}`, "persistent volumes"},
	} {
		if _, err := parseJob(c.labels, c.fields, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s%s: got %v, want %q", c.labels, c.fields, err, c.want)
		}
	}
}

func dueTimes(t *testing.T, text, zoneName string, from time.Time, n int) (times []time.Time) {
	t.Helper()
	schedule, err := spec.ParseSchedule(text)
	if err != nil {
		t.Fatal(err)
	}
	zone, err := marathon.LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	for range n {
		from = schedule.Next(from, &zone)
		times = append(times, from)
	}
	return times
}

func TestDueTimes(t *testing.T) {
	const layout = "06-01-02 15:04"
	for name, c := range map[string]struct{ schedule, zone, from, want string }{
		"a time that is left out runs at the change": {"30 2 * * *", "Europe/Berlin", "27-03-27 00:00", "27-03-27 01:30,27-03-28 01:00,27-03-29 00:30"},
		"several that are left out run once":         {"*/20 2,3 * * *", "Europe/Berlin", "27-03-28 00:00", "27-03-28 01:00,27-03-28 01:20"},
		"a repeated time runs the first time":        {"30 2 * * *", "Europe/Berlin", "27-10-30 12:00", "27-10-31 00:30,27-11-01 01:30"},
		"also when asked in the repeated hour":       {"30 2 * * *", "Europe/Berlin", "27-10-31 01:10", "27-11-01 01:30"},
		"hourly goes on through a repeated hour":     {"30 * * * *", "Europe/Berlin", "27-10-31 00:00", "27-10-31 00:30,27-10-31 01:30,27-10-31 02:30"},
		"hourly goes on through a missing hour":      {"30 * * * *", "Europe/Berlin", "27-03-28 00:00", "27-03-28 00:30,27-03-28 01:30"},
		"a missing midnight":                         {"@daily", "America/Havana", "27-03-13 12:00", "27-03-14 05:00,27-03-15 04:00"},
		"an offset in quarters of an hour":           {"0 9 * * *", "Asia/Kathmandu", "27-01-01 00:00", "27-01-01 03:15"},
		"either kind of day, as in cron":             {"0 0 13 * FRI", "UTC", "27-01-07 00:00", "27-01-08 00:00,27-01-13 00:00,27-01-15 00:00"},
		"leap days":                                  {"0 0 29 2 *", "Europe/Berlin", "27-01-01 00:00", "28-02-28 23:00,32-02-28 23:00"},
	} {
		from, err := time.Parse(layout, c.from)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, due := range dueTimes(t, c.schedule, c.zone, from, strings.Count(c.want, ",")+1) {
			got = append(got, due.Format(layout))
		}
		if strings.Join(got, ",") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

// The standard library is the judge of what a zone's clocks show.
func TestADailyJobIsDueOnceEachDay(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca", "Asia/Tokyo"} {
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, hour := range []int{0, 1, 2, 23} {
			start := time.Date(2039, 1, 1, 0, 0, 0, 0, location)
			for day, due := range dueTimes(t, fmt.Sprintf("15 %d * * *", hour), name, start, 3*365) {
				wall, want := due.In(location), time.Date(2039, 1, 1+day, hour, 15, 0, 0, time.UTC).Format(time.DateTime)
				atChange := due.Add(-time.Second).In(location).Format(time.DateTime) < want && want < wall.Format(time.DateTime)
				if wall.Format(time.DateTime) != want && !atChange {
					t.Fatalf("%s: due at %s, want %s", name, wall, want)
				}
			}
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for _, text := range []string{"* * * * *", "@weekly", "*/7 1-5 29 FEB 7", "5-2 * * DEC-JAN ?"} {
		f.Add(text, uint32(1_800_000_000))
	}
	zone, _ := marathon.LoadZone("Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string, at uint32) {
		if schedule, err := spec.ParseSchedule(text); err == nil {
			if after := time.Unix(int64(at), 0); !schedule.Next(after, &zone).After(after) {
				t.Errorf("%q is not due after %s", text, after)
			}
		}
	})
}

func TestAJobIsNotStartedTwiceByDefault(t *testing.T) {
	app, _ := parseJob("", "", nil)
	for name, base := range map[string]*spec.App{"new": nil, "once an app": app.App} {
		if job, err := parseJob(`"ekiden.mode":"job"`, "", base); err != nil || !job.Unreachable.Disabled {
			t.Errorf("%s: %+v, %v", name, job, err)
		}
	}
}

func TestOneOff(t *testing.T) {
	const body = `{"id":"shop/web","args":["serve"],"instances":3,"env":{"PW":{"secret":"pw"}},"secrets":{"pw":{"source":"db"}},
		"labels":{"HAPROXY_GROUP":"x","ekiden.placement":"spread"},"networks":[{"mode":"container/bridge"}],"healthChecks":[{"protocol":"TCP"}],
		"container":{"type":"MESOS","portMappings":[{"containerPort":80}],"volumes":[{"containerPath":"/d","hostPath":"/d","mode":"RW"},{"containerPath":"pw","secret":"pw"}],
		"docker":{"image":"web:2"}}}`
	app, _, err := marathon.ParseApp([]byte(body), "", nil, marathon.Options{Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	app.App.Container.Docker.Parameters = []spec.DockerParameter{{Key: "volume", Value: "/a:/a"}, {Key: "init", Value: "true"}, {Key: "publish", Value: "80:80"}}
	before := string(app.JSON())
	run, err := app.OneOff(spec.OneOffID(app.ID, 77), []string{"rake", "db:seed"}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	c := run.App.Container
	got := fmt.Sprintln(spec.Owner(run.ID), run.Instances, run.App.Args, run.Ports, run.Probes, c.Docker.Image, c.Docker.Parameters, len(c.Volumes), c.Volumes[0].Secret, run.App.Env["PW"].Secret, run.Labels)
	if want := "/shop/web 1 [rake db:seed] [] [] web:2 [{init true}] 1 pw pw map[ekiden.mode:job ekiden.placement:spread ekiden.retries:0 ekiden.timeout:1m0s]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if string(app.JSON()) != before || spec.ValidPath(run.ID) || !slices.Equal(app.App.Args, []string{"serve"}) {
		t.Errorf("the app has changed, or a user could choose the id %s", run.ID)
	}
}
