# shellcheck shell=bash disable=SC2154 # tests/bench sets root and work.

onboard() {
    local here=$root/tests/bench.d/onboard side load
    check_machine
    prepare_rackwright
    prepare_ironic
    for side in peer ours; do
        say "running onboard: $side"
        isolated "$here/$side" "$side"
        read -r load _ </proc/loadavg
        jq -s --argjson load "$load" '{before: .[0], after: .[1], load: $load, truth: .[2]}' \
            "$work/$side"/{before,after,truth}.json >"$work/$side.json"
    done
    jq -sc --arg peerName "Ironic $IRONIC_VERSION" --argjson cores "$(nproc)" -f "$here/result.jq" \
        "$work"/{ours,peer}.json
}
