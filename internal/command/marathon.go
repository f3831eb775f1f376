package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// foreignFlags are flags of Marathon's that Ekiden does not have, for one reason.
type foreignFlags struct {
	// values take an argument. switches do not, and each also has a disable_ form.
	values, switches string
	why              string
	// refused flags stop the start, unless they are turned off or set to harmless.
	refused  bool
	harmless string
}

var foreign = []foreignFlags{
	{refused: true, values: "plugin_dir plugin_conf",
		why: "JVM plugins cannot be loaded; use --http_credentials and `ekiden token` for authentication, and --secrets_key_file for secrets"},
	{refused: true, switches: "metrics_statsd metrics_datadog", why: "metrics are not pushed; have a collector scrape /metrics"},
	{refused: true, values: "logstash sentry", why: "logs go to standard error only; use --logging_format json and a log shipper"},
	{refused: true, values: "executor", harmless: "//cmd", why: `there is no default executor to set; give each app an "executor" field`},
	{refused: true, values: "default_accepted_resource_roles", why: "use --accepted_resource_roles_default_behavior with any, unreserved or reserved"},

	{values: "launch_tokens launch_token_refresh_interval", why: "launches are not rationed"},
	{values: "revive_offers_repetitions", switches: "revive_offers_for_new_apps", why: "offers are revived whenever a waiting app may fit them"},
	{values: "reporter_graphite reporter_datadog metrics_averaging_window", why: "metrics are not pushed; have a collector scrape /metrics"},
	{values: "minimum_viable_task_execution_duration task_lost_expunge_gc", why: "each app's backoff and unreachableStrategy decide this"},
	{values: "backup_location", why: "no upgrade rewrites the state; take backups with `ekiden backup`"},
	{values: "assets_path", why: "the web UI is built in"},
	{values: "http_realm", switches: "http_compression", why: "the realm is fixed, and responses are compressed for clients that ask"},
	{values: "mesos_heartbeat_interval", why: "the master states its own interval"},
	{values: "max_apps leader_election_backend sentry_tags", switches: "feature_akka_http_service_backend", why: "there is nothing for it to change"},
	{values: `reconciliation_initial_delay scale_apps_initial_delay scale_apps_interval
		task_lost_expunge_initial_delay task_lost_expunge_interval`,
		why: "this is done when it is due, not on a schedule"},
	{switches: "metrics metrics_prometheus metrics_histogram_reservoir_reset_periodically",
		values: `metrics_name_prefix metrics_statsd_host metrics_statsd_port metrics_statsd_transmission_interval_ms
		metrics_datadog_protocol metrics_datadog_host metrics_datadog_port metrics_datadog_api_key
		metrics_datadog_transmission_interval_ms metrics_histogram_reservoir_highest_trackable_value
		metrics_histogram_reservoir_significant_digits metrics_histogram_reservoir_resetting_interval_ms
		metrics_histogram_reservoir_resetting_chunks`,
		why: "Prometheus metrics are always at /metrics, named ekiden_*"},
	{switches: "zk_compression store_cache internal_version_caching",
		values: `zk_connection_timeout zk_compression_threshold zk_max_node_size zk_max_concurrency
		zk_operation_max_retries zk_operation_base_retry_sleep_ms internal_store_backend group_versions_cache_size
		storage_compaction_interval storage_compaction_scan_batch_size`,
		why: "the store connects, compresses, splits and compacts by itself"},
	{values: `app_info_module_execution_context_size default_info_service_execution_context_size
		deployment_manager_request_timeout group_manager_execution_context_size group_manager_request_timeout
		instance_tracker_num_parallel_loads instance_tracker_num_parallel_updates instance_tracker_update_queue_size
		kill_chunk_size killsPerBatch killBatchDuration launch_queue_request_timeout leader_proxy_max_open_connections
		leader_proxy_read_timeout max_actor_startup_time max_concurrent_marathon_health_checks max_parallel_offers
		max_parallel_status_updates max_queued_offers max_queued_root_group_updates max_queued_status_updates
		min_mesos_offer_constraints_update_interval offer_matching_timeout on_elected_prepare_timeout
		scheduler_actions_execution_context_size storage_execution_context_size task_operation_notification_timeout
		save_tasks_to_launch_timeout task_tracker_request_timeout task_update_request_timeout`,
		why: "it tunes Marathon's internals"},
}

func findForeign(name string) (group *foreignFlags, isSwitch bool) {
	for i := range foreign {
		switch group := &foreign[i]; {
		case slices.Contains(strings.Fields(group.values), name):
			return group, false
		case slices.Contains(strings.Fields(group.switches), strings.TrimPrefix(name, "disable_")):
			return group, true
		}
	}
	return nil, false
}

// judge returns the line to log about a flag that the user spelt as setting, or the refusal.
// Neither holds the value, which may be a secret.
func (f *foreignFlags) judge(setting, name, value string) (note string, err error) {
	on, notBoolean := strconv.ParseBool(value)
	off := f.switches != "" && (strings.HasPrefix(name, "disable_") || notBoolean == nil && !on)
	if f.refused && !off && (f.harmless == "" || value != f.harmless) {
		return "", fmt.Errorf("%s is not supported: %s", setting, f.why)
	}
	return fmt.Sprintf("%s has no effect: %s", setting, f.why), nil
}

// translate rewrites the arguments of serve or dev from Marathon's conventions to
// kong's. MARATHON_* variables become flags, where the command line does not have
// them, and foreign flags are taken out, each with a note.
func translate(app *kong.Application, args, environ []string) (translated, notes []string, err error) {
	t := translation{args: args[:1:1], own: map[string]*kong.Flag{}, given: map[*kong.Flag]bool{}}
	command := app.Children[slices.IndexFunc(app.Children, func(n *kong.Node) bool { return n.Name == args[0] })]
	for _, flag := range command.Flags {
		t.own[flag.Name] = flag
		if flag.Tag.Negatable != "" {
			t.own[flag.Tag.Negatable] = flag
		}
	}
	if err := t.arguments(args[1:]); err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(environ, func(pair string) bool { return strings.HasPrefix(pair, "LIBPROCESS_SSL_") }) {
		t.notes = append(t.notes, "LIBPROCESS_SSL_* is not read: TLS to Mesos needs --mesos_ssl and its flags")
	}
	err = t.variables(environ)
	return t.args, t.notes, err
}

type translation struct {
	own         map[string]*kong.Flag
	given       map[*kong.Flag]bool
	args, notes []string
}

func (t *translation) arguments(args []string) error {
	for i := 0; i < len(args); i++ {
		setting, value, joined := strings.Cut(args[i], "=")
		name, isFlag := strings.CutPrefix(setting, "--")
		group, isSwitch := findForeign(name)
		if flag := t.own[name]; !isFlag || flag != nil || group == nil {
			t.given[flag] = t.given[flag] || isFlag
			t.args = append(t.args, args[i])
			continue
		}
		if !joined && !isSwitch {
			if i++; i == len(args) || strings.HasPrefix(args[i], "--") {
				return fmt.Errorf("%s needs a value", setting)
			}
			value = args[i]
		}
		if err := t.drop(group, setting, name, value); err != nil {
			return err
		}
	}
	return nil
}

func (t *translation) drop(group *foreignFlags, setting, name, value string) error {
	note, err := group.judge(setting, name, value)
	t.notes = append(t.notes, note)
	return err
}

// oldVariables sort after the MARATHON_* ones, which therefore win.
var oldVariables = map[string]string{
	"MESOSPHERE_HTTP_CREDENTIALS": "http_credentials",
	"MESOSPHERE_KEYSTORE_PATH":    "ssl_keystore_path",
	"MESOSPHERE_KEYSTORE_PASS":    "ssl_keystore_password",
}

func (t *translation) variables(environ []string) error {
	for _, pair := range slices.Sorted(slices.Values(environ)) {
		variable, value, _ := strings.Cut(pair, "=")
		name, ours := oldVariables[variable]
		// MARATHON_APP_* describe the task that this process may itself be.
		if rest, ok := strings.CutPrefix(variable, "MARATHON_"); ok && !strings.HasPrefix(rest, "APP_") {
			name, ours = strings.ToLower(rest), true
		}
		if !ours {
			continue
		}
		if err := t.variable(variable, name, value); err != nil {
			return err
		}
	}
	return nil
}

// variable follows Marathon, where an empty value turns a switch on. It leaves any other flag unset,
// and must not open the API to all because a template had nothing to put there. An empty --zk is judged by serve.
func (t *translation) variable(variable, name, value string) error {
	flag := t.own[name]
	group, isSwitch := findForeign(name)
	switch {
	case flag == nil && group == nil:
		t.notes = append(t.notes, fmt.Sprintf("%s has no effect: `ekiden %s` has no such flag", variable, t.args[0]))
	case flag == nil && (value != "" || isSwitch):
		return t.drop(group, variable, name, value)
	case flag == nil || t.given[flag]:
	case value != "" || name == "zk":
		t.args, t.given[flag] = append(t.args, "--"+name+"="+value), true
	case flag.IsBool() && name != "insecure_no_auth":
		t.args, t.given[flag] = append(t.args, "--"+name), true
	}
	return nil
}
