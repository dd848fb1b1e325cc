# shellcheck shell=bash
# For one side of a benchmark, in its namespaces: starts services, waits for them and measures them.
# Nothing needs stopping, as all processes end with the first.

# shellcheck source=tests/bench.d/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

PATIENCE_SECONDS=900
# Every question costs the side that answers it, so both are asked seldom, and equally often.
POLL_SECONDS=2

declare -A services=()

(($$ == 1)) || die "this runs only in the namespaces that tests/bench makes"
ip link set lo up

# Usage: start NAME COMMAND...
start() {
    "${@:2}" </dev/null >"$1.log" 2>&1 &
    services[$1]=$!
}

check_services() {
    local name
    for name in "${!services[@]}"; do
        kill -0 "${services[$name]}" 2>/dev/null && continue
        tail -n 12 "$name.log" >&2
        die "$name has ended; the end of its log is above"
    done
}

# Usage: await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + PATIENCE_SECONDS))
    until "${@:2}" 2>await.log; do
        check_services
        ((SECONDS < deadline)) || die "gave up on $1 after $PATIENCE_SECONDS s. $(<await.log)"
        sleep "$POLL_SECONDS"
    done
}

# Usage: holds FILTER [JQ_ARGUMENT...]
# Tests the JSON on the standard input. With `jq -e` alone, jq 1.6 would pass an empty input.
holds() { [[ $(jq "$@") == true ]]; }

# Prints a JSON object for each process in the namespace. `cpu` is user and system time of all its threads,
# and of the children that it has reaped.
processes() {
    local path line fields name memory hertz
    hertz=$(getconf CLK_TCK)
    for path in /proc/[0-9]*; do
        {
            read -r line <"$path/stat" &&
                memory=$(awk '/^VmHWM:/ {peak = $2} /^Pss:/ {share = $2}
                    END {print "peakMiB:", peak / 1024, ", pssMiB:", share / 1024}' "$path"/{status,smaps_rollup})
        } 2>/dev/null || continue
        read -ra fields <<<"${line##*) }"
        name=${line#*(}
        jq -nc --arg name "${name%)*}" "{pid: ${path##*/}, parent: ${fields[1]}, name: \$name,
            cpu: ($((fields[11] + fields[12] + fields[13] + fields[14])) / $hertz), $memory}"
    done
}

# Usage: sample FILE SERVICE...
# Saves the time, and the processes of the services with their descendants.
sample() {
    local name
    check_services
    for name in "${@:2}"; do echo "{\"service\": \"$name\", \"pid\": ${services[$name]}}"; done >roots.json
    processes | jq -s --slurpfile roots roots.json --argjson time "$EPOCHREALTIME" '
        . as $all
        | def family($pid): $all[] | (select(.pid == $pid), (select(.parent == $pid) | family(.pid)));
        {time: $time, processes: [$roots[] | . as $root | family(.pid) | .service = $root.service]}' >"$1"
}
