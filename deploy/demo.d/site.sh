# shellcheck shell=bash disable=SC2154 # deploy/demo sets dir, and prepare.sh programs.
# The simulated site: its addresses, its configuration and its services.
#
# With `net` as 127.X, rack demo-N has its BMCs in net.N1.0/24, and its hosts and agent in net.N2.0/24.

RACKS=(1 2)
RACK_SIZE=12
# The servers of a rack take these in turn, but the last, which speaks only IPMI.
PROFILES=(dell hpe lenovo supermicro openbmc)
IPMI_INDEX=$((RACK_SIZE - 1))
# The BIOS that the servers come with, and the next.
OLD_BIOS=2.4.1
NEW_BIOS=2.5.0
FLASHES_AT_ONCE=6

# From here on, no program sees the user's cluster, home folder or proxy.
isolate() {
    ln -s "${programs[@]}" "$dir/bin"
    unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
    export PATH=$dir/bin:$PATH HOME=$dir/state KUBECONFIG=$dir/cluster/kubeconfig
    export KUBECACHEDIR=$dir/state/kubectl KUBERC=off
}

# Picks a block 127.X that no socket uses. The ports follow from X, and stay below those of the control plane.
choose_block() {
    local sockets first=$RANDOM step block port pattern
    sockets=$(cat /proc/net/{tcp,udp}{,6} 2>/dev/null || true)
    for ((step = 0; step < 200; step++)); do
        block=$((50 + (first + step) % 200))
        port=$((10000 + 8 * block))
        # The kernel shows addresses in hexadecimal, with the last byte first.
        pattern=$(printf '%02X7F:....' "$block" && printf '|:%04X' $(seq "$port" $((port + 7))))
        if ! grep -Eq "^ *[0-9]+: [0-9A-F]*($pattern) " <<<"$sockets"; then
            net=127.$block control_port=$port api_port=$((port + 1)) link_port=$((port + 2))
            bmc_port=$((port + 3)) dhcp_port=$((port + 4)) tftp_port=$((port + 5)) http_port=$((port + 6))
            ipmi_port=$((port + 7))
            return
        fi
    done
    die "every block from 127.50 to 127.249 has an address or a port in use; stop some other demos"
}

simulator_config() {
    local n bmcs index
    echo "control: $net.0.1:$control_port"
    echo "racks:"
    for n in "${RACKS[@]}"; do
        if ((n == 1)); then bmcs="firstBmc: $net.${n}1.10"; else bmcs="bmcRelay: $net.${n}1.1"; fi
        cat <<END
- name: demo-$n
  servers: $RACK_SIZE
  $bmcs
  bmcPort: $bmc_port
  ipmiPort: $ipmi_port
  hostRelay: $net.${n}2.1
  dhcpServer: $net.${n}2.2:$dhcp_port
  tftpPort: $tftp_port
  factory: {username: admin, password: factory-secret}
  overrides:
END
        for ((index = 0; index < IPMI_INDEX; index++)); do
            echo "    $index: {profile: ${PROFILES[index % ${#PROFILES[@]}]}, ipmi: false}"
        done
        echo "    $IPMI_INDEX: {profile: ipmiOnly}"
    done
}

# Usage: pool NAME FIRST_THREE_BYTES
pool() {
    cat <<END
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: $1, namespace: default}
spec: {cidr: $2.64/26, netmask: 255.255.255.0, gateway: $2.1}
END
}

manifests() {
    local n finding truth
    # Only a BMC that leases its address shows the agent its MAC.
    truth=$(simulator_get "/servers/demo-2/$IPMI_INDEX")
    [[ $truth =~ \"bmcMac\":\"([0-9a-f:]+)\" ]] || die "the simulator gave no MAC for its IPMI-only BMC"
    cat <<END
apiVersion: v1
kind: Secret
metadata: {name: bmc-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - addressRange: $net.0.0/16
      protocol: Redfish
      port: $bmc_port
      defaultCredentials: [{username: admin, password: factory-secret}]
    - addressRange: $net.11.$((10 + IPMI_INDEX))
      protocol: IPMI
      port: $ipmi_port
      defaultCredentials: [{username: admin, password: factory-secret}]
    - macPrefix: "${BASH_REMATCH[1]}"
      protocol: IPMI
      port: $ipmi_port
      defaultCredentials: [{username: admin, password: factory-secret}]
---
apiVersion: v1
kind: Secret
metadata: {name: demo-user-data, namespace: default}
stringData:
  userData: |
    #cloud-config
    runcmd: [echo Installed by Rackwright]
END
    pool demo-2-bmcs "$net.21"
    for n in "${RACKS[@]}"; do
        if ((n == 1)); then finding="scan: true"; else finding="pool: demo-$n-bmcs"; fi
        pool "demo-$n-hosts" "$net.${n}2"
        cat <<END
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: demo-$n}
spec:
  namespace: default
  enrollment: Automatic
  oob:
    cidrs: [$net.${n}1.0/24]
    filtersSecret: bmc-filters
    $finding
  boot:
    cidrs: [$net.${n}2.0/24]
    pool: demo-$n-hosts
  limits:
    concurrentFlashes: $FLASHES_AT_ONCE
END
    done
}

simulator_settled() { grep -qsx ready "$dir/logs/simulator.log" || ! running simulator; }

# Binding the control port is what claims a block, so of two demos that choose the same, one chooses again.
start_simulator() {
    local _
    rackwright-sim assets "$dir/state/boot"
    rackwright-sim firmware repository "$dir/state/simulator/repository" "bios=$OLD_BIOS" "bios=$NEW_BIOS" \
        --vendor "$(IFS=, && echo "${PROFILES[*]}")"
    for _ in {1..5}; do
        choose_block
        simulator_config >"$dir/config/simulator.yaml"
        start simulator rackwright-sim run --config "$dir/config/simulator.yaml" --dir "$dir/state/simulator"
        poll simulator_settled || give_up "the simulator"
        if running simulator; then break; fi
    done
    check_services
    DEMO_IMAGE_URL=http://$net.0.1:$control_port/images/demo.raw.gz
    DEMO_IMAGE_SHA256=$(simulator_get /images/demo.raw.gz.sha256)
    [[ $DEMO_IMAGE_SHA256 =~ ^[0-9a-f]{64}$ ]] || die "the simulator gave no checksum for $DEMO_IMAGE_URL"
}

# Prints an answer of one line. This spares the demo a dependency on curl.
simulator_get() {
    {
        printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&3
        timeout 30 tail -n 1 <&3
    } 3<>"/dev/tcp/$net.0.1/$control_port"
}

coordinator_ready() {
    [[ -s $KUBECONFIG ]] &&
        kube -n rackwright-system get configmap rackwright-ca -o 'jsonpath={.data.ca\.crt}' >"$LCMCTL_CA" &&
        LCMCTL_TOKEN=$(<"$dir/cluster/admin-token") &&
        kube --server "$LCMCTL_SERVER" --certificate-authority "$LCMCTL_CA" get --raw /readyz >/dev/null
}

start_coordinator() {
    export LCMCTL_SERVER=https://127.0.0.1:$api_port LCMCTL_CA=$dir/ca.pem LCMCTL_TOKEN=''
    start coordinator rackwright-coordinator --standalone "$dir/cluster" \
        --api-listen "127.0.0.1:$api_port" --agent-listen "127.0.0.1:$link_port"
    await "the coordinator" coordinator_ready
}

start_agent() {
    local n=$1 token
    token=$(lcmctl rack token "demo-$n" 2>"$dir/logs/tour.log") || give_up "a join token"
    cat >"$dir/config/agent-demo-$n.yaml" <<END
coordinator: 127.0.0.1:$link_port
token: $token
stateDir: ../state/agent-demo-$n
boot:
  assets: ../state/boot
  listen: $net.${n}2.2
  dhcpPort: $dhcp_port
  tftpPort: $tftp_port
  httpPort: $http_port
# Simulated BMCs flash and restart within a second.
firmware: {pollSeconds: 1, settleSeconds: 2, verdictSeconds: 3}
END
    start "agent-demo-$n" rackwright-agent --config "$dir/config/agent-demo-$n.yaml"
}

write_env() {
    local name
    {
        for name in KUBECONFIG KUBECACHEDIR KUBERC LCMCTL_{SERVER,TOKEN,CA} DEMO_IMAGE_{URL,SHA256}; do
            echo "export $name=$(quote "${!name}")"
        done
        cat <<END
export PATH=$(quote "$dir/bin"):"\${PATH:-/usr/bin:/bin}"
no_proxy="127.0.0.1,$net.0.1,\${no_proxy:-\${NO_PROXY:-localhost}}"
export no_proxy NO_PROXY="\$no_proxy"
END
    } >"$dir/env"
}
