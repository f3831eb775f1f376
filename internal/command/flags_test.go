package command

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func parseServe(t *testing.T, args string, environ ...string) (*serveCommand, []string) {
	t.Helper()
	into, c := new(commands), &console{environ: environ}
	if _, err := parse(into, strings.Fields("serve "+args), c); err != nil {
		t.Fatal(err)
	}
	return &into.Serve, c.notes
}

func TestSchedulerFlags(t *testing.T) {
	defaults := scheduler.DefaultConfig()
	defaults.User, defaults.Role = "u", "" // each term fills in the stored role
	for args, want := range map[string]scheduler.Config{
		"": defaults,
		`--framework_name f --mesos_role r --failover_timeout 1 --disable_checkpoint --enable_features gpu_resources,vips
		--accepted_resource_roles_default_behavior Reserved --new_group_enforce_role Top --gpu_scheduling_behavior unrestricted
		--mesos_bridge_name b --env_vars_prefix P_ --local_port_min 2 --local_port_max 3 --zk_max_versions 4 --max_running_deployments 5
		--max_instances_per_offer 6 --max_evictions_per_minute 77 --decline_offer_duration 7 --min_revive_offers_interval 8 --disable_suppress_offers --mesos_offer_constraints
		--task_launch_confirm_timeout 9 --task_launch_timeout 10 --task_reservation_timeout 11 --kill_retry_timeout 12
		--reconciliation_interval 13 --safe_mode_timeout 14 --deployment_stall_timeout 15 --disable_maintenance_mode --draining_seconds 16
		--health_kill_percent 17 --disable_assignment_tokens --assignment_token_timeout 18 --volume_retention 19
		--default_labels ekiden.drain=20s`: {
			User: "u", FrameworkName: "f", Rename: true, Role: "r", FailoverTimeout: time.Second, GPUs: true,
			AcceptPolicy: spec.AcceptReserved, EnforceNewGroups: true, ShareGPUHosts: true,
			BridgeName: "b", EnvPrefix: "P_", MinServicePort: 2, MaxServicePort: 3, MaxVersions: 4, MaxDeployments: 5,
			MaxPerOffer: 6, Fair: true, KeepInstances: true, LeaveGoneAgents: true, KeepEndings: true, EvictionsPerMinute: 77, DeclineFor: 7e6, MinRevive: 8e6, KeepOffers: true, OfferConstraints: true,
			ConfirmLaunch: 9e6, LaunchTimeout: 10e6, ReservationTimeout: 11e6, KillRetry: 12e6, StopMargin: defaults.StopMargin,
			ReconcileInterval: 13e6, SafeModeTimeout: 14e6, StallAfter: 15e6, MaintenanceLead: 16 * time.Second,
			HealthKillPercent: 17, TokenTimeout: 18e6, VolumeRetention: 19 * time.Second, KnownTerms: defaults.KnownTerms, LabelTasks: true,
			Defaults: spec.Defaults{MinHealthy: 10 * time.Second, PlannedDrain: 5 * time.Second, Labels: map[string]string{"ekiden.drain": "20s"}},
		},
	} {
		serve, _ := parseServe(t, "--master m:1 --mesos_user u "+args)
		got, err := serve.Member.Scheduler.config()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", args, err, diff)
		}
	}
}

func TestVariables(t *testing.T) {
	serve, notes := parseServe(t, "--http_port 1 --suppress_offers",
		"MARATHON_MASTER=m:1", "MARATHON_HTTP_PORT=2", "MARATHON_DISABLE_SUPPRESS_OFFERS=",
		"MARATHON_DISABLE_CHECKPOINT=", "MARATHON_MAINTENANCE_MODE=false", "MARATHON_MESOS_OFFER_CONSTRAINTS=",
		"MARATHON_ZK=", "MARATHON_ENABLE_FEATURES=vips,secrets", "MARATHON_ZK_SESSION_TIMEOUT=3000",
		"MESOSPHERE_HTTP_CREDENTIALS=old:old", "MARATHON_HTTP_CREDENTIALS=a:b=c,d", "MESOSPHERE_KEYSTORE_PASS=-p",
		"MARATHON_APP_ID=/x", "MARATHON_LAUNCH_TOKENS=5", "MARATHON_NONSENSE=1", "MARATHON_PLUGIN_DIR=", "MARATHON_INSECURE_NO_AUTH=", "HOME=/")
	http, s := serve.Member.HTTP, serve.Member.Scheduler
	if http.NoAuth {
		t.Error("an empty variable turned authentication off")
	}
	got := fmt.Sprintln(serve.Mesos.Master, http.Port, s.SuppressOffers, s.Checkpoint, s.Maintenance, s.OfferConstraints,
		s.Features, serve.ZooKeeper.SessionTimeout.Duration(), http.Credentials, http.Certificate.KeystorePassword)
	if want := "m:1 1 true false false true [vips secrets] 3s a:b=c,d -p\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if len(notes) != 2 || !strings.HasPrefix(notes[0], "MARATHON_LAUNCH_TOKENS has no effect") || !strings.HasPrefix(notes[1], "MARATHON_NONSENSE") {
		t.Errorf("notes %q", notes)
	}
}

func TestMeaninglessFlagsAreNoted(t *testing.T) {
	serve, notes := parseServe(t, "--launch_tokens 5 --disable_zk_compression --master m:1 --metrics_datadog_api_key=hunter2 --executor //cmd --disable_metrics_statsd --http_port 1")
	if len(notes) != 5 || strings.Contains(fmt.Sprint(notes), "hunter2") || serve.Mesos.Master != "m:1" || serve.Member.HTTP.Port != 1 {
		t.Errorf("notes %q, flags %+v", notes, serve)
	}
}

func TestAnEmptyZooKeeperVariableStartsNoLoneMember(t *testing.T) {
	for args, starts := range map[string]bool{"": false, "--disable_ha": true, "--zk zk://127.0.0.1/e": true} {
		serve, _ := parseServe(t, "--master m:1 "+args, "MARATHON_ZK=")
		if err := serve.ZooKeeper.check(&console{}); (err == nil) != starts {
			t.Errorf("%q: %v", args, err)
		}
	}
}

func TestFlagsOfOlderMarathons(t *testing.T) {
	serve, notes := parseServe(t, `--master m:1 --mesos_user u --revive_offers_for_new_apps --revive_offers_repetitions 3
		--reporter_graphite tcp://127.0.0.1:1 --enable_features maintenance_mode --decline_offer_duration 0 --min_revive_offers_interval 0
		--deprecated_features proxy_events,disable_kamon_metrics`, "LIBPROCESS_SSL_ENABLED=true", "LIBPROCESS_SSL_KEY_FILE=k")
	if config, err := serve.Member.Scheduler.config(); err != nil || config.DeclineFor != 0 || config.MinRevive != 0 || !config.Maintenance {
		t.Errorf("%+v, %v", config, err)
	}
	if len(notes) != 4 || !strings.Contains(notes[3], "--mesos_ssl") {
		t.Errorf("notes %q", notes)
	}
}

// Each mistake gets its exit code and one line that names what to change, and never a password.
func TestMistakes(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	dir, served := t.TempDir(), t.TempDir()
	junk := filepath.Join(served, servedFile)
	if err := os.WriteFile(junk, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := "serve --http_port 0 --data_dir " + dir + " --master " + busy.Addr().String() + " "
	for _, c := range []struct {
		args, mention string
		code          int
	}{
		{"serve", "--master", exitBadFlag},
		{"sreve", `"serve"`, exitBadFlag},
		{serve + "--http_credential=user:hunter2", "--http_credentials", exitBadFlag},
		{serve + "--mesos_authentication hunter2", "switches take no value", exitBadFlag},
		{serve + "--mesos_authentication=hunter2", "--mesos_authentication", exitBadFlag},
		{serve + "--ssl_keystore_password -hunter2", "with =", exitBadFlag},
		{"status --credentials --hunter2:x", "--credentials", exitBadFlag},
		{"status /app user:hunter2", "belongs to no flag", exitBadFlag},
		{serve + "--http_credentials hunter2", "user:password", exitBadFlag},
		{serve + "--mesos_authentication_secret hunter2", "--mesos_authentication_principal", exitBadFlag},
		{serve + "--mesos_authentication_secret_file " + dir + "/none", "--mesos_authentication_secret_file", exitBadFlag},
		{serve + "--zk zk://user:hunter2@127.0.0.1:1", "--zk", exitBadFlag},
		{serve + "--master zk://user:hunter2@127.0.0.1:1", "--master", exitBadFlag},
		{serve + "--master ftp://user:hunter2@127.0.0.1:1", "--master", exitBadFlag},
		{serve + "--sentry https://user:hunter2@127.0.0.1/", "log shipper", exitBadFlag},
		{serve + "--plugin_dir /plugins", "JVM plugins", exitBadFlag},
		{serve + "--metrics_statsd", "/metrics", exitBadFlag},
		{serve + "--launch_tokens", "needs a value", exitBadFlag},
		{serve + "--ha", "--zk", exitBadFlag},
		{serve + "--zk=", "is empty", exitBadFlag},
		{serve + "--deprecated_features proxy_events,text_plain_tasks", "as JSON", exitBadFlag},
		{serve + "--deprecated_features disable_nonsense", "nonsense", exitBadFlag},
		{serve + "--decline_offer_duration=-1", "from 0", exitBadFlag},
		{serve + "--zk_session_timeout 3s", "--zk_session_timeout", exitBadFlag},
		{serve + "--task_launch_timeout 0", "milliseconds", exitBadFlag},
		{serve + "--failover_timeout 9999999999999", "seconds", exitBadFlag},
		{serve + "--failover_timeout 0", "kill every task", exitBadFlag},
		{serve + "--http_port 70000", "--http_port", exitBadFlag},
		{serve + "--local_port_min 30000", "--local_port_max", exitBadFlag},
		{serve + "--enable_features secret", "secrets", exitBadFlag},
		{serve + "--logging_level loud", "debug", exitBadFlag},
		{serve + "--hostname localhost:80", "--hostname", exitBadFlag},
		{serve + "--disable_http", "--ssl_cert_file", exitBadFlag},
		{serve + "--ssl_cert_file " + junk, "--ssl_key_file", exitBadFlag},
		{serve + "--ssl_keystore_password hunter2 --ssl_keystore_path " + junk, "keytool", exitBadFlag},
		{serve + "--zk_ssl_ca_file " + junk, "--zk_ssl_ca_file", exitBadFlag},
		{serve + "--http_port " + strconv.Itoa(busy.Addr().(*net.TCPAddr).Port), "--http_port", exitCannotListen},
		{serve + "--record " + junk, "is not a recording", exitBadFlag},
		{serve + "--record " + dir + "/none/recording", "--record", exitBadFlag},
		{serve + "--record_max_size 0", "MiB", exitBadFlag},
		{serve + "--data_dir " + junk, "--data_dir", exitFailure},
		{"dev --http_port 0 --agents 0 --data_dir " + dir, "--agents", exitBadFlag},
		{"dev --http_port 0 --data_dir " + served, "another --data_dir", exitBadFlag},
		{"ping --url 8080", "--url", exitBadFlag},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		var stderr bytes.Buffer
		code := run(ctx, strings.Fields(c.args), &console{stderr: &stderr})
		cancel()
		if said := stderr.String(); code != c.code || strings.Count(said, "\n") != 1 || !strings.Contains(said, c.mention) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: exit %d, %q; want %d and %q", strings.TrimPrefix(c.args, serve), code, said, c.code, c.mention)
		}
	}
}

// This asks only for the verdict on each address, and opens none of them.
func TestOnlyLoopbackIsOpenWithoutCredentials(t *testing.T) {
	for args, allowed := range map[string]bool{
		"":                        true,
		"--http_address ::1":      true,
		"--http_address 0.0.0.0":  false,
		"--http_address=":         false,
		"--https_address 0.0.0.0": false,
		"--http_address 0.0.0.0 --http_credentials a:b": true,
		"--http_address 0.0.0.0 --insecure_no_auth":     true,
	} {
		serve, _ := parseServe(t, "--master m:1 "+args)
		if _, _, err := serve.Member.HTTP.addresses(true); (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "--insecure_no_auth") {
			t.Errorf("%q: %v", args, err)
		}
	}
}
