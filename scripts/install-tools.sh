#!/usr/bin/env bash
# Installs what `make test` needs and lacks: Debian packages system-wide, the rest in .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.tools
lint_version=2.12.2
traefik_version=2.11.2 # 3.x has no Marathon provider
export PATH=$tools/bin:$PATH:/usr/sbin

have() { command -v "$1" >/dev/null; }
note() { echo "install-tools: $*" >&2; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

install_debian() {
  local missing=()
  have gcc || missing+=(gcc libc6-dev) # for the race detector
  [[ -n ${ZK_CLASSPATH:-} || -e /usr/share/java/zookeeper.jar ]] || missing+=(zookeeper)
  have java || missing+=(default-jre-headless)
  have prometheus || missing+=(prometheus)
  have chromium || missing+=(chromium)
  have haproxy || missing+=(haproxy)
  have dig || missing+=(bind9-dnsutils)
  have zsh || missing+=(zsh)
  have fish || missing+=(fish)
  /usr/bin/python3 -c 'import marathon' 2>/dev/null || missing+=(python3-marathon)
  ((${#missing[@]})) || return 0

  if ! have apt-get; then
    note "no apt-get here; tests that need these will be skipped: ${missing[*]}"
    return
  fi
  note "installing with apt-get: ${missing[*]}"
  # Debian starts these on install, Prometheus on every interface. Tests run their own on loopback.
  local masked=() service
  for service in prometheus haproxy; do
    if [[ " ${missing[*]} " == *" $service "* && -d /run/systemd/system ]]; then masked+=("$service.service"); fi
  done
  if ((${#masked[@]})); then
    note "masking ${masked[*]} first, so that the installation starts no server"
    note "to undo that later: systemctl unmask ${masked[*]}"
  fi
  if [[ -t 0 && -t 2 ]]; then
    read -rp "install-tools: press Enter to go on, or Ctrl-C to change nothing "
  fi
  if ((${#masked[@]})); then as_root systemctl mask "${masked[@]}"; fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_conda() { # NAME VERSION
  micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$1=$2"
  mkdir -p "$tools/bin"
  ln -sf "../$1/bin/$1" "$tools/bin/$1"
}

install_linter() {
  if have golangci-lint && golangci-lint help formatters >/dev/null 2>&1; then
    return # only version 2, whose configuration format we use, has formatters
  elif have micromamba; then
    install_conda golangci-lint "$lint_version"
  else
    GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
  fi
}

install_traefik() {
  if have traefik && [[ $(traefik version) == *" 2.11."* ]]; then
    return
  elif have micromamba; then
    install_conda traefik "$traefik_version"
  else
    note "the Traefik test will be skipped: install micromamba, or put Traefik $traefik_version on PATH"
  fi
}

install_ui_checks() {
  # npm writes this file last, so it stands for a whole installation.
  [[ internal/ui/node_modules/.package-lock.json -nt internal/ui/package-lock.json ]] && return
  if ! have npm; then
    note "the web UI's linter and type check need Node 20 and npm"
    return 1
  fi
  (cd internal/ui && npm ci --no-audit --no-fund --loglevel=error)
}

install_debian
install_linter
install_traefik
install_ui_checks
