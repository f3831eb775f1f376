# A web server that answers with its version, for the guides.
id: /shop/web
cmd: echo "version $VERSION" > index.html && exec python3 -m http.server --bind "$HOST" "$PORT0"
env:
  VERSION: ${var.version}
instances: 3
cpus: 0.1
mem: 64
healthChecks:
  - {protocol: HTTP, path: /, intervalSeconds: 5, timeoutSeconds: 2}
