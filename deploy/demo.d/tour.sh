# shellcheck shell=bash disable=SC2154 # deploy/demo sets dir, and site.sh the addresses.
# The tour: what an operator would do with two new racks, and what to try afterwards.

SERVERS=$((${#RACKS[@]} * RACK_SIZE))
INSTALLS_PER_RACK=2
# Seconds for each step. It is generous, for a machine that is busy with other work.
PATIENCE=300

# Failures are expected while waiting, so only the last complaint is kept.
kube() { kubectl --request-timeout=20s "$@" 2>"$dir/logs/tour.log"; }

step() { printf '%3d s  %s\n' $((SECONDS - began)) "$*"; }

progress() {
    [[ $1 == "${shown:-}" ]] || step "  $1"
    shown=$1
}

poll() {
    local deadline=$((SECONDS + PATIENCE))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.4
    done
}

give_up() {
    local name
    kubectl --request-timeout=20s get racks,baremetalhosts,machines >&2 2>/dev/null || true
    for name in "${SERVICES[@]}" tour; do
        if [[ -s $dir/logs/$name.log ]]; then show_log "$name"; fi
    done
    die "gave up on $1; the logs are above"
}

while_healthy() {
    check_services
    "$@"
}

# Usage: await WHAT COMMAND...
await() { poll while_healthy "${@:2}" || give_up "$1"; }

# Usage: count KIND JSONPATH VALUE
count() { kube get "$1" -o "jsonpath={range .items[*]}$2{'\n'}{end}" | grep -cx "$3" || true; }

READY='{.status.conditions[?(@.type=="Ready")].reason}'

all_discovered() {
    local ready
    ready=$(count oob "$READY {.spec.approved}" 'Ready true')
    progress "$ready of $SERVERS servers are ready and approved"
    ((ready == SERVERS))
}

hosts_available() { (($(count bmh "$READY" Available) == $1)); }

all_installed() {
    local finished wanted=${#installed[@]}
    finished=$(count bmh "$READY {.status.poweredOn}" 'Provisioned true')
    progress "$finished of $wanted hosts are provisioned"
    ((finished == wanted))
}

# The merge patch that installs an image. Usage: install_patch URL SHA256
install_patch() {
    printf '{"spec": {"image": {"url": "%s", "checksum": "%s"}, "userData": {"name": "demo-user-data"}}}' "$@"
}

install_hosts() {
    local n hosts host
    installed=()
    for n in "${RACKS[@]}"; do
        hosts=$(kube get oob -l "rackwright.dev/rack=demo-$n" -o 'jsonpath={.items[*].metadata.name}') ||
            give_up "listing the servers"
        read -ra hosts <<<"$hosts"
        installed+=("${hosts[@]:0:INSTALLS_PER_RACK}")
    done
    spare=("${hosts[@]:INSTALLS_PER_RACK}")
    for host in "${installed[@]}"; do
        kube patch bmh "$host" --type merge -p "$(install_patch "$DEMO_IMAGE_URL" "$DEMO_IMAGE_SHA256")" \
            >/dev/null || give_up "setting an image"
    done
    await "the installs" all_installed
}

tour() {
    local n began=$SECONDS
    isolate
    start_simulator
    step "Simulating $SERVERS factory-fresh servers in $net.0.0/16"
    step "Starting the coordinator, with a Kubernetes control plane of its own"
    start_coordinator
    write_env

    step "Declaring two Racks, and enrolling an agent for each"
    manifests >"$dir/config/racks.yaml"
    await "applying the Racks" kube apply -f "$dir/config/racks.yaml" >/dev/null
    for n in "${RACKS[@]}"; do start_agent "$n"; done

    step "Discovering: demo-1 sweeps its network, and the BMCs of demo-2 lease their addresses"
    await "discovery" all_discovered
    await "the hosts' inspection" hosts_available "$SERVERS"

    step "Installing an image with user data on $INSTALLS_PER_RACK hosts of each rack"
    install_hosts
    await "the other hosts" hosts_available $((SERVERS - ${#installed[@]}))

    step "Reading a firmware catalogue, and asking for BIOS $NEW_BIOS on every model that it covers"
    desire_firmware
    step "Rolling that out to demo-1: a canary of each model, then the rest"
    roll_out
    step "Done"
    echo
    lcmctl servers
    echo
    echo "Firmware, from lcmctl compliance:"
    lcmctl compliance | tail -n 1
}

# The commands have no comments among them, which an interactive zsh would try to run.
suggest() {
    cat <<END

Look around, from any terminal:
    . $(quote "$dir/env")
    kubectl get racks,oobs,baremetalhosts
    lcmctl servers

Power a server on:
    kubectl patch oob ${spare[0]} --type merge -p '{"spec": {"power": "On"}}'

Install a host:
    host=${spare[1]}
    kubectl patch bmh \$host --type merge -p '$(install_patch "$DEMO_IMAGE_URL" "$DEMO_IMAGE_SHA256")'
    kubectl wait bmh \$host --for 'jsonpath={.status.provisioning.state}=provisioned' --timeout 5m
    kubectl events --for bmh/\$host

Wipe a host, which makes it available again:
    kubectl patch bmh ${installed[0]} --type merge -p '{"spec": {"image": null}}'

Ask for two hosts, then for four, and give them back:
    echo '{"apiVersion": "rackwright.dev/v1alpha1", "kind": "Metal3HostDeployment", "metadata": {"name": "web"},
      "spec": {"replicas": 2, "template": {"spec": {"image":
        {"url": "$DEMO_IMAGE_URL", "checksum": "$DEMO_IMAGE_SHA256"}}}}}' | kubectl apply -f -
    kubectl scale metal3hostdeployment web --replicas 4
    kubectl wait metal3hostdeployment web --for condition=Ready --timeout 5m
    kubectl get metal3hosts
    kubectl delete metal3hostdeployment web

See which firmware is behind and what it would take to update it, then update the Dells:
    lcmctl compliance --behind
    lcmctl rollout start --all --dry-run
    lcmctl rollout start -l rackwright.dev/machine-type=${models[0]} --allow-reboot --wait

$1
END
}
