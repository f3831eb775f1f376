#!/usr/bin/env bash
# Lints and type-checks every module of the web UI that unchecked.txt does not list.
set -euo pipefail
cd "$(dirname "$0")/../internal/ui"

mapfile -t checked < <(printf '%s\n' assets/*.js | grep -vxFf unchecked.txt)
((${#checked[@]})) || exit 0

node_modules/.bin/biome lint --error-on-warnings "${checked[@]}"

# tsc also reports on whatever a module imports, and has no option to leave some of that out.
# A finding is a line that begins with its file, and the indented lines below it.
report=$(node_modules/.bin/tsc --checkJs --pretty false) || [[ -n $report ]]
awk -F'(' 'NR == FNR { unchecked[$0]; next }
  /^[^ ]/ { shown = !($1 in unchecked) }
  shown { print; found = 1 }
  END { exit found }' unchecked.txt - <<<"$report"
