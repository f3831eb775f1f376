#!/bin/sh
# Replays every recording in a folder, and fails if any is decided differently: replay-all.sh FOLDER.
# EKIDEN names the binary to try, if it is not the one on PATH.
set -u
status=0
for recording in "$1"/*.recording; do
  if "${EKIDEN:-ekiden}" replay --quiet "$recording"; then
    echo "ok $recording"
  else
    echo "FAILED $recording"
    status=1
  fi
done
exit $status
