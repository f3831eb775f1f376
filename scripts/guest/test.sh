#!/usr/bin/env bash
# Runs the tests of internal/test/containers that match PATTERN in the guest, which is kept in FOLDER.
set -euo pipefail
cd "$(dirname "$0")/../.."

guest=${1:?usage: test.sh FOLDER PATTERN} pattern=${2:?usage: test.sh FOLDER PATTERN}
scripts/guest/build.sh "$guest"

share=$(mktemp -d)
trap 'rm -rf "$share"' EXIT
export CGO_ENABLED=0 GOOS=linux GOARCH=amd64
go build -ldflags='-s -w' -o "$share/bin/ekiden" ./cmd/ekiden
go test -c -vet=off -ldflags='-s -w' -o "$share/bin/containers.test" ./internal/test/containers
printf 'containers.test -test.v -test.parallel 3 -test.timeout 90m -test.run %q\n' "$pattern" >"$share/command"
scripts/guest/boot.sh "$guest" "$share"
