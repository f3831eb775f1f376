# Prometheus rules for Ekiden. Scrape all members of a group under one job.
groups:
  - name: ekiden-apps
    rules:
      # Only the leader has these series. Looking back keeps an alert up through a failover.
      - record: ekiden:problem
        expr: group by (job, id, kind) (last_over_time(ekiden_problem_since_timestamp_seconds[90s]))

      - alert: EkidenInstanceUnreachable
        expr: ekiden:problem{kind="unreachable"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.id }} has an instance on an agent that is out of touch."
          description: "Run `ekiden status --problems {{ $labels.id }}`."
      - alert: EkidenCrashLoop
        expr: ekiden:problem{kind="crash_loop"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.id }} keeps crashing."
          description: "Run `ekiden status --problems {{ $labels.id }}`."
      - alert: EkidenJobFailed
        expr: ekiden:problem{kind="job_failed"}
        labels: {severity: warning}
        annotations:
          summary: "The job {{ $labels.id }} has failed."
          description: "Run `ekiden runs {{ $labels.id }}`."
      - alert: EkidenServiceDown
        expr: ekiden:problem{kind="short"} and on (job, id) ekiden_service_instances{state="running"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.id }} is running."
          description: "Run `ekiden explain {{ $labels.id }}`."
      - alert: EkidenServiceDegraded
        expr: ekiden:problem{kind=~"short|unhealthy"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.id }} is {{ $labels.kind }}."
          description: "Run `ekiden status --problems {{ $labels.id }}`."
      - alert: EkidenReleaseInTrouble
        expr: ekiden:problem{kind=~"release_failing|release_stalled|mixed_versions"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The release of {{ $labels.id }} is not finishing: {{ $labels.kind }}."
          description: "Run `ekiden status --problems {{ $labels.id }}`."

  - name: ekiden-members
    rules:
      - alert: EkidenHasNoLeader
        expr: sum by (job) (ekiden_leader) != 1 or group by (job) (last_over_time(ekiden_leader[1h])) unless on (job) ekiden_leader
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No member of {{ $labels.job }} leads, so nothing is being relaunched."
          description: "Check the members' logs and ZooKeeper."
      - alert: EkidenNotSubscribed
        expr: ekiden_mesos_subscribed == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The leader {{ $labels.instance }} cannot reach Mesos."
          description: "Its log gives the master's address and the error."
      - alert: EkidenInSafeMode
        expr: ekiden_safe_mode == 1 and ekiden_mesos_subscribed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Mesos has yet to answer for some tasks, so their releases are held."
          description: "Run `ekiden status`."
      - alert: EkidenHoldsUnknownTasks
        expr: ekiden:problem{kind="unknown_tasks"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Tasks without a record wait for an operator's word."
          description: "Run `ekiden status --problems`."
      - alert: EkidenSnapshotsFail
        expr: increase(ekiden_snapshots_total{result="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot store snapshots, so its journal keeps growing."
          description: "Its log gives the error."
