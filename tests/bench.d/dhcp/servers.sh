# shellcheck shell=bash disable=SC2154 # side.sh sets services.
# The three servers. Each answers on an address of its own, from the same range.

RELAY=10.9.0.4

start_ours() {
    start_coordinator 127.0.0.1
    kube create -f - >/dev/null <<END
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: bench, namespace: default}
spec:
  cidr: $BOOT_NETWORK
  gateway: $RELAY
  reservedAddresses: [${ADDRESS[ours]}, ${ADDRESS[peer]}, ${ADDRESS[stateless]}]
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: bench}
spec: {boot: {cidrs: [$BOOT_NETWORK], dynamicPools: [bench]}}
END
    mkdir boot
    start_agent 127.0.0.1 "listen: ${ADDRESS[ours]}"
}

# Relayed requests need no raw socket, and a line of log for each lease would cost Kea time.
start_peer() {
    cat >kea.json <<END
{"Dhcp4": {
  "interfaces-config": {"interfaces": ["boot/${ADDRESS[peer]}"], "dhcp-socket-type": "udp"},
  "lease-database": {"type": "memfile", "persist": true, "lfc-interval": 0, "name": "$PWD/kea-leases.csv"},
  "subnet4": [{"id": 1, "subnet": "$BOOT_NETWORK", "pools": [{"pool": "10.9.0.5 - 10.9.255.254"}],
    "option-data": [{"name": "routers", "data": "$RELAY"}]}],
  "loggers": [{"name": "kea-dhcp4", "severity": "WARN", "output_options": [{"output": "stdout"}]}]
}}
END
    rm -f kea.kea-dhcp4.pid
    KEA_PIDFILE_DIR=$PWD KEA_LOCKFILE_DIR=none start kea kea-dhcp4 -c kea.json
}

start_stateless() { start responder rackwright-bench responder "${ADDRESS[stateless]}"; }

crash_and_restart() {
    kill -KILL "${services[agent]}" "${services[kea]}"
    wait "${services[agent]}" "${services[kea]}" 2>/dev/null || true
    start agent rackwright-agent --config "$PWD/agent.yaml"
    start_peer
}

# Usage: cpu_ticks SIDE
# Without children, which are the coordinator's Kubernetes.
cpu_ticks() {
    local names=(kea) name line fields ticks=0
    [[ $1 == peer ]] || names=(agent coordinator)
    for name in "${names[@]}"; do
        read -r line <"/proc/${services[$name]}/stat"
        read -ra fields <<<"${line##*) }"
        ticks=$((ticks + fields[11] + fields[12]))
    done
    echo "$ticks"
}

# Usage: peak_mib SERVICE
peak_mib() { awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/${services[$1]}/status"; }
