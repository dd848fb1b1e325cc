# shellcheck shell=bash
# A standalone coordinator and one agent.

export KUBECONFIG=$PWD/cluster/kubeconfig LCMCTL_SERVER=https://127.0.0.1:10001 LCMCTL_CA=$PWD/ca.pem LCMCTL_TOKEN=''

kube() { kubectl --request-timeout=60s "$@"; }

# Usage: all_objects KIND FILTER
all_objects() { kube get "$1" -o json | holds ".items | length == $SERVERS and all($2)"; }

coordinator_ready() {
    [[ -s $KUBECONFIG ]] &&
        kube -n rackwright-system get configmap rackwright-ca -o 'jsonpath={.data.ca\.crt}' >"$LCMCTL_CA" &&
        curl --fail --silent --show-error --max-time 60 --cacert "$LCMCTL_CA" -o /dev/null "$LCMCTL_SERVER/readyz"
}

agent_connected() {
    kube get rack bench -o json | holds 'any(.status.conditions[]?; .type == "Connected" and .status == "True")'
}

# Usage: start_coordinator UPLINK_ADDRESS
start_coordinator() {
    start coordinator rackwright-coordinator --standalone "$PWD/cluster" \
        --api-listen 127.0.0.1:10001 --agent-listen "$1:10002"
    await "the coordinator" coordinator_ready
    LCMCTL_TOKEN=$(<cluster/admin-token)
}

# Usage: start_agent UPLINK_ADDRESS BOOT_SETTINGS
start_agent() {
    local token
    token=$(lcmctl rack token bench 2>token.log) || die "got no join token: $(<token.log)"
    cat >agent.yaml <<END
coordinator: "$1:10002"
token: $token
stateDir: agent
boot: {assets: boot, $2}
END
    start agent rackwright-agent --config "$PWD/agent.yaml"
    await "the agent" agent_connected
}

# Usage: start_rackwright UPLINK_ADDRESS
# For the rack of rack.sh.
start_rackwright() {
    start_coordinator "$1"
    kube create -f - >/dev/null <<END
apiVersion: v1
kind: Secret
metadata: {name: bmc-filters}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - addressRange: $BMC_NETWORK
      protocol: Redfish
      port: $BMC_PORT
      defaultCredentials: [{username: $FACTORY_USERNAME, password: $FACTORY_PASSWORD}]
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: bench}
spec:
  enrollment: Automatic
  oob: {cidrs: [$BMC_NETWORK], scan: false, filtersSecret: bmc-filters}
  limits: {powerOnIntervalMilliseconds: 0}
END
    rackwright-sim assets boot
    start_agent "$1" 'listen: 127.1.2.2, dhcpPort: 6767, tftpPort: 6969'
}

# Starts the sweep, and waits until every server is inspected, taken over and scanned for its firmware.
discover() {
    kube patch rack bench --type merge -p '{"spec": {"oob": {"scan": true}}}' >/dev/null
    await "the inspection" all_objects bmh 'any(.status.conditions[]?; .type == "Ready" and .reason == "Available")'
    await "the takeover" all_objects oob 'any(.status.conditions[]?; .type == "OwnCredentials" and .status == "True")'
    await "the firmware scans" all_objects machines '.status.lastScanResult == "Success"'
}
