# shellcheck shell=bash disable=SC2154 # deploy/demo sets dir and mode.
# Starts, watches and ends the demo's processes. DIR/run/NAME holds the identity of each.

# In the order of stopping: agents log out of their BMCs as they end.
SERVICES=(agent-demo-1 agent-demo-2 coordinator simulator)
boot_id=$(</proc/sys/kernel/random/boot_id)

# Sets `identity` and `session`; fails if the process has ended. Process ids are reused, but never with
# the same start time in the same boot.
inspect() {
    local line fields
    [[ $1 =~ ^[1-9][0-9]*$ ]] && { read -r line <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${line##*) }"
    # A zombie with further threads still holds its sockets.
    [[ ${fields[0]} != [ZX] || ${fields[17]} -gt 1 ]] || return 1
    identity="$1 ${fields[19]} $boot_id" session=${fields[3]}
}

alive() { inspect "${1%% *}" && [[ $identity == "$1" ]]; }

remember() {
    if inspect "$2"; then echo "$identity"; fi >"$dir/run/$1"
}

# Succeeds if NAME runs, and leaves its identity in `identity`.
running() {
    local recorded
    { read -r recorded <"$dir/run/$1"; } 2>/dev/null && alive "$recorded"
}

# Usage: start NAME COMMAND...
start() {
    local name=$1 tether=()
    shift
    # So that even SIGKILL of a demo in the foreground leaves nothing.
    if [[ $mode == foreground ]] && setpriv --pdeathsig TERM true 2>/dev/null; then
        tether=(setpriv --pdeathsig TERM)
    fi
    (
        # Whoever waits for the end of a pipe that the demo inherited would wait for this process too.
        for fd in "/proc/$BASHPID/fd/"*; do
            fd=${fd##*/}
            ((fd <= 2)) || exec {fd}>&-
        done
        exec setsid "${tether[@]}" "$@"
    ) </dev/null >"$dir/logs/$name.log" 2>&1 &
    remember "$name" $!
}

# Usage: await_end SECONDS IDENTITY
await_end() {
    local deadline=$((SECONDS + $1))
    while alive "$2"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# Usage: end_process SECONDS IDENTITY
end_process() {
    local signal
    for signal in TERM KILL; do
        alive "$2" || return 0
        kill -s "$signal" "${2%% *}" 2>/dev/null || ! alive "$2" || break
        if await_end "$1" "$2"; then return; fi
    done
    say "cannot end process ${2%% *}; is it another user's?"
    return 1
}

stop_services() {
    local name leader path member members status=0
    for name in "${SERVICES[@]}"; do
        running "$name" || continue
        leader=$identity members=()
        # The coordinator's session has the control plane in it.
        for path in /proc/[0-9]*; do
            if inspect "${path##*/}" && [[ $session == "${leader%% *}" ]]; then members+=("$identity"); fi
        done
        for member in "$leader" "${members[@]}"; do end_process 15 "$member" || status=1; done
    done
    # A signal can come between starting a process and recording it.
    for member in $(jobs -pr); do
        if inspect "$member"; then end_process 15 "$identity" || status=1; fi
    done
    return "$status"
}

show_log() {
    echo "--- the end of $dir/logs/$1.log"
    tail -n 12 "$dir/logs/$1.log"
} >&2

check_services() {
    local name
    for name in "${SERVICES[@]}"; do
        if [[ -e $dir/run/$name ]] && ! running "$name"; then
            show_log "$name"
            die "$name has ended; its log is above"
        fi
    done
}
