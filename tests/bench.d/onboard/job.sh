# shellcheck shell=bash disable=SC2034 # rack.sh uses the constants.
# What both sides must do, and the checks against the simulator's ground truth.

SERVERS=100
PROFILE=generic

check_untouched() {
    all_servers '.power == "Off" and .requests == 0' || die "servers were contacted before the measurement began"
}

# Usage: verify INVENTORY_FILE
# The file lists each server's serial, MACs, CPU threads, memory and number of disks, as that side holds them.
verify() {
    truth >truth.json
    holds "length == $SERVERS and all(.power == \"On\")" <truth.json || die "not all $SERVERS servers are on"
    # shellcheck disable=SC2016 # The variable is jq's.
    holds --slurpfile truth truth.json '
        def identities: map({serial, macs: (.macs | map(ascii_downcase) | sort)}) | sort;
        identities == ($truth[0] | identities) and all(.cpus > 0 and .memory > 0 and .disks > 0)' <"$1" ||
        die "the inventory in $PWD/$1 is incomplete, or differs from truth.json"
}
