# An app that fails at once, as the incident of docs/guides/replay.md.
id: /shop/worker
cmd: echo 'cannot reach the queue' >&2; exit 3
cpus: 0.1
mem: 32
env:
  QUEUE_PASSWORD: correct-horse
labels:
  ekiden.min_healthy: 1m
