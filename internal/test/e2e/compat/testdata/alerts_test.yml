rule_files: [../../../../../deploy/alerts.yml]
evaluation_interval: 30s
tests:
  # The leader changes while the alert is pending, and the agent comes back in the end.
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="unreachable"}', values: '1 1 stale'}
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="b",id="/web",kind="unreachable"}', values: '_ _ 1 1 stale'}
    alert_rule_test:
      - {eval_time: 1m, alertname: EkidenInstanceUnreachable}
      - {eval_time: 7m, alertname: EkidenInstanceUnreachable}
      - eval_time: 150s
        alertname: EkidenInstanceUnreachable
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: unreachable, severity: critical}
            exp_annotations:
              summary: "/web has an instance on an agent that is out of touch."
              description: "Run `ekiden status --problems /web`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="crash_loop"}', values: '1x9'}
    alert_rule_test:
      - eval_time: 1m
        alertname: EkidenCrashLoop
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: crash_loop, severity: critical}
            exp_annotations:
              summary: "/web keeps crashing."
              description: "Run `ekiden status --problems /web`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="job_failed"}', values: '1x9'}
    alert_rule_test:
      - eval_time: 1m
        alertname: EkidenJobFailed
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: job_failed, severity: warning}
            exp_annotations:
              summary: "The job /web has failed."
              description: "Run `ekiden runs /web`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="short"}', values: '1x9'}
      - {series: 'ekiden_service_instances{job="ekiden",id="/web",state="running"}', values: '1x4 0x4'}
    alert_rule_test:
      - {eval_time: 4m, alertname: EkidenServiceDown}
      - eval_time: 8m
        alertname: EkidenServiceDown
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: short, severity: critical}
            exp_annotations:
              summary: "No instance of /web is running."
              description: "Run `ekiden explain /web`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="unhealthy"}', values: '1x9'}
    alert_rule_test:
      - {eval_time: 4m, alertname: EkidenServiceDegraded}
      - eval_time: 6m
        alertname: EkidenServiceDegraded
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: unhealthy, severity: warning}
            exp_annotations:
              summary: "/web is unhealthy."
              description: "Run `ekiden status --problems /web`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",id="/web",kind="release_stalled"}', values: '1x9'}
    alert_rule_test:
      - {eval_time: 4m, alertname: EkidenReleaseInTrouble}
      - eval_time: 6m
        alertname: EkidenReleaseInTrouble
        exp_alerts:
          - exp_labels: {job: ekiden, id: /web, kind: release_stalled, severity: warning}
            exp_annotations:
              summary: "The release of /web is not finishing: release_stalled."
              description: "Run `ekiden status --problems /web`."
  # The leader goes, and then the last standby.
  - interval: 1m
    input_series:
      - {series: 'ekiden_leader{job="ekiden",instance="a"}', values: '1x3 stale'}
      - {series: 'ekiden_leader{job="ekiden",instance="b"}', values: '0x4 stale'}
    alert_rule_test:
      - {eval_time: 3m, alertname: EkidenHasNoLeader}
      - eval_time: 390s
        alertname: EkidenHasNoLeader
        exp_alerts:
          - exp_labels: {job: ekiden, severity: critical}
            exp_annotations:
              summary: "No member of ekiden leads, so nothing is being relaunched."
              description: "Check the members' logs and ZooKeeper."
  - interval: 1m
    input_series:
      - {series: 'ekiden_mesos_subscribed{job="ekiden",instance="a"}', values: '1x3 0x5'}
    alert_rule_test:
      - {eval_time: 3m, alertname: EkidenNotSubscribed}
      - eval_time: 7m
        alertname: EkidenNotSubscribed
        exp_alerts:
          - exp_labels: {job: ekiden, instance: a, severity: critical}
            exp_annotations:
              summary: "The leader a cannot reach Mesos."
              description: "Its log gives the master's address and the error."
  - interval: 1m
    input_series:
      - {series: 'ekiden_mesos_subscribed{job="ekiden",instance="a"}', values: '1x9'}
      - {series: 'ekiden_safe_mode{job="ekiden",instance="a"}', values: '1x9'}
    alert_rule_test:
      - {eval_time: 4m, alertname: EkidenInSafeMode}
      - eval_time: 6m
        alertname: EkidenInSafeMode
        exp_alerts:
          - exp_labels: {job: ekiden, instance: a, severity: warning}
            exp_annotations:
              summary: "Mesos has yet to answer for some tasks, so their releases are held."
              description: "Run `ekiden status`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_problem_since_timestamp_seconds{job="ekiden",instance="a",kind="unknown_tasks"}', values: '1x9'}
    alert_rule_test:
      - {eval_time: 4m, alertname: EkidenHoldsUnknownTasks}
      - eval_time: 6m
        alertname: EkidenHoldsUnknownTasks
        exp_alerts:
          - exp_labels: {job: ekiden, kind: unknown_tasks, severity: warning}
            exp_annotations:
              summary: "Tasks without a record wait for an operator's word."
              description: "Run `ekiden status --problems`."
  - interval: 1m
    input_series:
      - {series: 'ekiden_snapshots_total{job="ekiden",instance="a",result="failed"}', values: '0x3 1x3'}
    alert_rule_test:
      - {eval_time: 2m, alertname: EkidenSnapshotsFail}
      - eval_time: 5m
        alertname: EkidenSnapshotsFail
        exp_alerts:
          - exp_labels: {job: ekiden, instance: a, result: failed, severity: warning}
            exp_annotations:
              summary: "a cannot store snapshots, so its journal keeps growing."
              description: "Its log gives the error."
