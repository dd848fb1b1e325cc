# shellcheck shell=bash disable=SC2154 # tests/bench sets root and work.

tftp() {
    local here=$root/tests/bench.d/tftp load
    check_machine nsenter:util-linux
    # tftpd-hpa becomes the user nobody for each request, so the namespace needs more users than root.
    if ((EUID == 0)); then UNSHARE=(unshare "${NAMESPACES[@]}"); else UNSHARE+=(--map-auto); fi
    "${UNSHARE[@]}" setpriv --reuid nobody --clear-groups true ||
        die "tftpd-hpa cannot change its user; install uidmap and get a range in /etc/subuid and /etc/subgid, or run as root"
    prepare_debian in.tftpd:tftpd-hpa atftp:atftp
    prepare_rackwright rackwright-bench
    say "running tftp"
    isolated "$here/both" both
    read -r load _ </proc/loadavg
    jq -sc --argjson load "$load" --argjson cores "$(nproc)" --slurpfile job "$work/both/job.json" \
        -f "$here/result.jq" "$work/both/rounds.json"
}
