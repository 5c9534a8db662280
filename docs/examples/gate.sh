#!/bin/sh
# Upload one file to Graphtriage and exit by its gate, with only curl and sed.
# Usage: gate.sh FILE BRANCH COMMIT [NAME]    Pack a folder with tar first.
# Needs GRAPHTRIAGE_URL, GRAPHTRIAGE_PROJECT and GRAPHTRIAGE_TOKEN. Writes graphtriage.xml.
# Exit status: 0 passed, 1 a new problem, 2 refused or failed, 3 inconclusive or unfinished.
rm -f graphtriage.xml
if [ $# -lt 3 ] || [ ! -f "$1" ] || [ -z "$GRAPHTRIAGE_URL" ] || [ -z "$GRAPHTRIAGE_TOKEN" ]; then
  sed -n '3,4s/^# //p' "$0" >&2
  exit 2
fi
key=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT

# An error may quote the upload, and CI runners take "##[" in their log for a command.
complain() { sed 's/#\([[:alnum:]]*\[\)/#\\\1/g' "$answer" >&2; }

call() {
  path=$1
  shift
  curl --silent --show-error --fail-with-body --retry 6 --retry-connrefused --output "$answer" \
    --header "Authorization: Bearer $GRAPHTRIAGE_TOKEN" "$@" "${GRAPHTRIAGE_URL%/}/api/v1/$path" ||
    { complain; exit 2; }
}

# The key makes a retried upload one run. --form-string keeps a branch's name from being read as a file's.
call "projects/$GRAPHTRIAGE_PROJECT/runs" --header "Idempotency-Key: $key" \
  --form "file=@\"$1\"" --form-string "branch=$2" --form-string "commit=$3" --form-string "name=$4"
run=$(sed 's/.*"id": "\([0-9a-f-]*\)".*/\1/' "$answer")

deadline=$(($(date +%s) + 3600))
while grep -Eq '"status": "(queued|running)"' "$answer" && [ "$(date +%s)" -lt "$deadline" ]; do
  sleep 1
  call "runs/$run"
done
if ! grep -q '"status": "done"' "$answer"; then
  complain
  grep -q '"status": "failed"' "$answer" && exit 2
  exit 3
fi

call "runs/$run/report?format=junit&gated=true" && cat "$answer" >graphtriage.xml
call "runs/$run/report?format=text&gated=true" && cat "$answer"
call "runs/$run/gate"
grep -q '"passed": true' "$answer" && exit 0
grep -q '"new": \[\]' "$answer" && exit 3
exit 1
