#!/usr/bin/env bash
# Usage: fuzz.sh DURATION PACKAGE...
# Runs each fuzz target of the packages in turn; `go test -fuzz` takes only one at a time.
set -euo pipefail

duration=$1
shift
packages=$(go list "$@")
for package in $packages; do
  targets=$(go test -list '^Fuzz' "$package" | awk '/^Fuzz/')
  for target in $targets; do
    echo "== $package $target"
    go test -run '^$' -fuzz "^$target\$" -fuzztime "$duration" -fuzzminimizetime 1s "$package"
  done
done
