# shellcheck shell=bash disable=SC2034 # Each side uses the constants.
# What both sides must do, the figures that they share, and the checks against the simulator's ground truth.

SERVERS=20
PROFILE=dell
# The default of a Rack's concurrentFlashes.
CONCURRENCY=4
PACKAGE=BIOS.EXE
PACKAGE_BYTES=$1
VERSION=2.5.0
# Nothing else uses IPv6, so the kernel's count of its bytes is that of the uplink.
UPLINK='[::1]'

# Usage: record NAME JSON
record() { jq -nc --argjson value "$2" "{$1: \$value}" >>figures.json; }

# In both directions, with all headers, and with what is lost and sent again.
uplink_bytes() { awk '$1 == "Ip6OutOctets" { print $2 }' /proc/net/snmp6; }

make_package() {
    local header=512
    rackwright-sim firmware image "$PACKAGE" "bios=$VERSION" --vendor "$PROFILE" \
        --size $((PACKAGE_BYTES - header)) >package.json
    holds ".size == $PACKAGE_BYTES" <package.json || die "the package does not have $PACKAGE_BYTES bytes"
    record packageBytes "$PACKAGE_BYTES"
}

begin_span() {
    all_servers ".firmware | .images == [] and .running.bios != \"$VERSION\"" ||
        die "servers were flashed before the measurement began"
    # Otherwise the span would pay for writing the operator's file.
    sync --file-system .
    uplink_before=$(uplink_bytes) began=$EPOCHREALTIME
}

end_span() {
    record ended "$EPOCHREALTIME"
    record began "$began"
    record wireBytes $(($(uplink_bytes) - uplink_before))
}

verify() {
    local peak
    truth >truth.json
    holds "length == $SERVERS and all(.firmware |
        .running.bios == \"$VERSION\" and .flashes == {bios: {\"$VERSION\": 1}} and .interruptions == []
        and (.images | map([.verdict, .outcome, .bytes])) == [[\"valid\", \"installed\", $PACKAGE_BYTES]])" <truth.json ||
        die "not each of $SERVERS BMCs got one valid image of $PACKAGE_BYTES bytes and runs it; see $PWD/truth.json"
    peak=$(curl --fail --silent --show-error --max-time 60 "http://$CONTROL/firmware" | jq .peak)
    record peakFlashing "$peak"
    record servers "$SERVERS"
    record flashing "$(jq '[.[].firmware.busy[]] | {began: (map(.start) | min / 1e6), ended: (map(.end) | max / 1e6)}' truth.json)"
}
