# shellcheck shell=bash disable=SC2034 # Each side uses the constants.
# The simulated rack that each side gets afresh, and the checks against its ground truth.

SERVERS=100
BMC_NETWORK=127.1.1.0/25
BMC_PORT=8443
FACTORY_USERNAME='admin'
FACTORY_PASSWORD=factory-secret
CONTROL=127.1.0.1:18000

truth() { curl --fail --silent --show-error --max-time 60 "http://$CONTROL/servers"; }

# Usage: all_servers FILTER
all_servers() { truth | holds "length == $SERVERS and all($1)"; }

start_simulator() {
    cat >simulator.yaml <<END
control: $CONTROL
racks:
- name: bench
  servers: $SERVERS
  firstBmc: 127.1.1.10
  bmcPort: $BMC_PORT
  hostRelay: 127.1.2.1
  dhcpServer: 127.1.2.2:6767
  tftpPort: 6969
  factory: {username: $FACTORY_USERNAME, password: $FACTORY_PASSWORD}
END
    start simulator rackwright-sim run --config simulator.yaml --dir disks
    await "the simulator" grep -qx ready simulator.log
}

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
