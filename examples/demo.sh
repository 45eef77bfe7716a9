#!/usr/bin/env bash
# Runs demo-server and demo-client from the folder $1, says what happens, and fails if any of it does not.
set -euo pipefail
readonly BIN=${1:?usage: demo.sh BIN_FOLDER} WORKERS=4 QUEUE=8 BURST=30

server=''
trap '[[ -z $server ]] || kill "$server"' EXIT

fail() {
    echo "demo: $*" >&2
    exit 1
}

step() {
    printf '\n%s\n' "$*"
}

# Usage: start_server PROGRAM [FLAG...]. Its output is then on the descriptor $log.
start_server() {
    local line
    exec {log}< <(exec "$BIN/$1" --port 0 "${@:2}")
    server=$!
    read -r -t 30 -u "$log" line || fail "$1 did not start"
    address=${line#listening on }
    echo "  $line"
}

await_exit() {
    local pid=$server
    server=''
    wait "$pid" || fail "the server exited with status $?"
}

# Usage: expect STATUS PATTERN PROGRAM ARGUMENT... Shows the call and its output, which is left in $output.
expect() {
    local status=0
    echo "  \$ ${*:3}"
    output=$("$BIN/$3" --address "$address" "${@:4}") || status=$?
    [[ -z $output ]] || echo "  ${output//$'\n'/$'\n'  }"
    [[ $status == "$1" && $output =~ $2 ]] || fail "expected status $1 and output like \"$2\", and the status is $status"
}

# Usage: expect_call RESULT METHOD JSON
expect_call() {
    echo "  \$ spry call $address $2 '$3'"
    output=$("$BIN/spry" call "$address" "$2" "$3")
    echo "  $output"
    [[ $output == "$1" ]] || fail "expected $1"
}

await_syncs() {
    for ((i = 0; i < $1; i++)); do
        read -r -t 30 -u "$log" _ || fail "only $i of $1 syncs began"
    done
}

echo "A key-value server, with $WORKERS workers and a queue of $QUEUE:"
start_server demo-server --workers $WORKERS --queue $QUEUE

step "1. Calls, from generated stubs and from the shell."
expect 0 '^$' demo-client put apple red
expect 0 '^$' demo-client put lime green
expect 0 '^red$' demo-client get apple
expect_call '"green"' get '{"key": "lime"}'

step "2. A declared exception reaches the caller as a struct."
expect 1 '^NotFound.*plum' demo-client get plum

step "3. Callbacks run on the client's pool of threads."
expect 0 'apple: red \(on thrift-client-' demo-client fetch apple lime
[[ $output == *'lime: green (on thrift-client-'* ]] || fail "a callback did not run"

step "4. A burst of $BURST slow calls fills the pool. The rest are rejected, and none is lost."
expect 0 '^([1-9][0-9]*) served, ([1-9][0-9]*) rejected, 0 failed$' demo-client sync $BURST
((BASH_REMATCH[1] + BASH_REMATCH[2] == BURST)) || fail "some calls have no outcome"
await_syncs "${BASH_REMATCH[1]}"

step "5. SIGTERM comes with $WORKERS slow calls in flight. The server answers them all before it exits."
expect 0 "^$WORKERS served, 0 rejected, 0 failed$" demo-client sync $WORKERS &
client=$!
await_syncs $WORKERS
echo "  \$ kill -TERM $server"
kill -TERM "$server"
wait "$client"
await_exit
echo "  The server exited with status 0."

step "6. The same service, written for Apache's c_glib, runs on spry unchanged. So does its client."
start_server stock-server
expect 0 '^$' demo-client put plum purple
expect 0 '^purple$' stock-client plum
kill -TERM "$server"
await_exit
