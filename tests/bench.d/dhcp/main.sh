# shellcheck shell=bash disable=SC2154 # tests/bench sets root and work.

dhcp() {
    local here=$root/tests/bench.d/dhcp load
    check_machine nsenter:util-linux
    [[ ! $(stat -f -c %T "$work") =~ ^(tmpfs|ramfs)$ ]] ||
        die "${work%/*} is in memory, where a sync costs nothing; set TMPDIR to a folder on a disk"
    prepare_debian kea-dhcp4:kea-dhcp4-server perfdhcp:kea-admin
    prepare_rackwright rackwright-bench
    say "running dhcp"
    isolated "$here/both" both
    read -r load _ </proc/loadavg
    jq -sc --argjson load "$load" --argjson cores "$(nproc)" --slurpfile job "$work/both/job.json" \
        -f "$here/result.jq" "$work/both/figures.json"
}
