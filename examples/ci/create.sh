#!/usr/bin/env bash
# Creates one application, exactly once, and waits until it is Ready. Needs curl and jq.
#   API_SERVER=https://... TOKEN=... [CA_FILE=ca.crt] create.sh NAMESPACE PLURAL MANIFEST.json
set -euo pipefail

fail() {
  echo "error: $*" >&2
  exit 1
}

[[ $# == 3 ]] || fail "usage: $0 NAMESPACE PLURAL MANIFEST.json"
: "${API_SERVER:?}" "${TOKEN:?}" "${RETRY_SECONDS:=120}" "${READY_SECONDS:=900}"
collection=$API_SERVER/apis/apps.cozystack.io/v1alpha1/namespaces/$1/$2
# With generateName, a repeated create would make a second application.
name=$(jq -er '.metadata.name // empty | @uri' "$3") || fail "$3 must be JSON with a metadata.name"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# In a file, so that the token is not on a command line.
echo "Authorization: Bearer $TOKEN" >"$work/authorization"

# The mark tells this run's application from another of the same name.
mark=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
jq --arg mark "$mark" '.metadata.annotations["ci-run"] = $mark' "$3" >"$work/manifest"

header() { tr -d '\r' <"$work/headers" | grep -i "^$1:" | cut -d ' ' -f 2- || true; }
message() { jq -er .message "$work/body" 2>/dev/null || cat "$work/body"; }

# Tells whether waiting can mend a failure of curl. Takes its exit code, its message, and a proxy's answer to CONNECT.
may_pass() {
  # A proxy that refuses, and a peer that speaks no TLS or refuses ours, have the exit codes of a broken connection.
  [[ $3 != 4* || $3 == 408 || $3 == 429 ]] || return 1
  local mismatch='wrong version number|packet length too long|unsupported protocol|protocol version'
  local refusal='alert (handshake failure|bad certificate|certificate required)|unrecognized name'
  [[ ! $2 =~ $mismatch|$refusal ]] || return 1
  # A name that does not resolve (5, 6), no connection (7), a timeout (28), or a connection that broke.
  [[ $1 =~ ^(5|6|7|28|16|18|35|52|55|56|92|95|97)$ ]]
}

# Sets $code. Tries again for as long as there is no answer, or one that says "not now".
request() {
  local deadline=$((SECONDS + RETRY_SECONDS)) codes status cause pause
  while true; do
    : >"$work/headers"
    : >"$work/body"
    status=0
    codes=$(curl --silent --show-error --max-time 70 ${CA_FILE:+--cacert "$CA_FILE"} --header @"$work/authorization" \
      --dump-header "$work/headers" --output "$work/body" --write-out '%{http_code} %{http_connect}' "$@" \
      2>"$work/error") || status=$?
    if ((status == 0)); then
      code=${codes% *}
      [[ $code =~ ^(429|502|503|504)$ ]] || return 0
      cause="$code $(message)"
    else
      cause=$(head -n 1 "$work/error")
      ((status != 60)) || cause+=" (CA_FILE must hold the CA of a certificate for the host in API_SERVER)"
      may_pass "$status" "$cause" "${codes#* }" || fail "cannot call the API server: $cause"
    fi
    ((SECONDS < deadline)) || fail "gave up after $RETRY_SECONDS s: $cause"
    pause=$(header retry-after)
    [[ $pause =~ ^[0-9]+$ ]] || pause=2
    echo "trying again in $pause s: $cause" >&2
    sleep "$pause"
  done
}

create() {
  request --header 'Content-Type: application/json' --data-binary @"$work/manifest" \
    "$collection?fieldManager=ci&fieldValidation=Strict$1"
}

read_application() {
  request "$collection/$name"
  [[ $code == 200 ]] || fail "cannot read $name: $code $(message)"
}

# 1. A dry run checks all that the create would. A misspelt key in the spec is only a Warning.
create '&dryRun=All'
[[ $code == 201 ]] || fail "the dry run was refused: $code $(message)"
[[ -z $(header warning) ]] || fail "the dry run gave warnings:"$'\n'"$(header warning)"

# 2. If an attempt was stored but its reply was lost, the next one gets 409.
create ''
if [[ $code == 409 ]]; then
  read_application
  [[ $(jq -r '.metadata.annotations["ci-run"]' "$work/body") == "$mark" ]] || fail "somebody else has created $name"
elif [[ $code != 201 ]]; then
  fail "the create was refused: $code $(message)"
fi
echo "$name is created"

# 3. Ready counts only if Flux set it for the present spec. Stalled means that Flux has given up on that spec.
# shellcheck disable=SC2016 # $now is jq's.
ready='.metadata.generation as $now | .status.conditions[]? | select(.type == "Ready" and .observedGeneration == $now)'
stalled='.status.conditions[]? | select(.type == "Stalled" and .status == "True")'
last_word() { jq -r "[$ready | .message][0] // \"no word from Flux\"" "$work/body"; }
deadline=$((SECONDS + READY_SECONDS))
until [[ $(jq -r "$ready | .status" "$work/body") == True ]]; do
  [[ -z $(jq "$stalled" "$work/body") ]] || fail "$name is Stalled: $(last_word)"
  ((SECONDS < deadline)) || fail "$name is not Ready after $READY_SECONDS s: $(last_word)"
  sleep 1
  read_application
done
echo "$name is Ready"
