#!/bin/sh
# Releases one version of web.yaml: release.sh VERSION. It needs EKIDEN_URL and EKIDEN_TOKEN.
set -eu
version=$1
here=$(dirname "$0")

# This ends when the canary is up. If the version fails, it rolls back and exits with 2.
ekiden apply "$here/web.yaml" --var version="$version" --timeout 15m -m "Release $version"

if "$here/smoke-test.py" "$version"; then
  ekiden promote /shop/web
else
  ekiden rollback /shop/web -m "$version failed its smoke test"
  exit 1
fi
