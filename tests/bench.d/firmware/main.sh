# shellcheck shell=bash disable=SC2154 # tests/bench sets root and work.

firmware() {
    local here=$root/tests/bench.d/firmware shrink side load free
    shrink=$(shrink_factor)
    local package_bytes=$(((1 << 30) / shrink)) catalog_bytes=$(((100 << 20) / shrink))
    check_machine openssl:openssl time:time
    # shellcheck disable=SC2016 # The inner shell expands it.
    "${UNSHARE[@]}" sh -c 'ip link set lo up && [ "$(ip -6 address show lo)" ]' ||
        die "the uplink is counted as IPv6 traffic on loopback; enable IPv6 in the kernel"
    # The operator, the store and the rack each have the package, and the first two the catalogue.
    free=$(($(stat -f -c '%a * %S' "$work")))
    ((free > 4 * package_bytes)) ||
        die "${work%/*} needs $((4 * package_bytes >> 20)) MiB free; set TMPDIR to another folder"
    prepare_rackwright
    prepare_nginx
    for side in peer ours; do
        say "running firmware: $side"
        isolated "$here/$side" "$side" "$package_bytes" "$catalog_bytes"
        read -r load _ </proc/loadavg
        jq -s --argjson load "$load" 'add + {load: $load}' "$work/$side/figures.json" >"$work/$side.json"
        rm -rf "${work:?}/$side"
    done
    jq -sc --argjson shrink "$shrink" --argjson cores "$(nproc)" -f "$here/result.jq" "$work"/{ours,peer}.json
}
