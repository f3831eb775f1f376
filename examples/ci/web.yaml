# The app of docs/guides/ci.md. It serves its version, and cannot start as the version "broken".
id: /shop/web
cmd: |
  if [ "$VERSION" = broken ]; then echo 'cannot read config.toml' >&2; exit 1; fi
  echo "$VERSION" > index.html
  exec python3 -m http.server --bind "$HOST" "$PORT0"
env:
  VERSION: ${var.version}
instances: 3
cpus: 0.1
mem: 64
healthChecks:
  - {protocol: HTTP, path: /, intervalSeconds: 5, timeoutSeconds: 2}
labels:
  ekiden.canary: 1
  ekiden.deadline: 10m
