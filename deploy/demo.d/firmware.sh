# shellcheck shell=bash disable=SC2154 # deploy/demo sets dir, and site.sh the addresses.
# The tour's firmware: a catalogue, a desired version, and a rollout to one rack.

# IPMI cannot flash.
FLASHABLE_PER_RACK=$((RACK_SIZE - 1))

catalog_manifest() {
    cat <<END
apiVersion: rackwright.dev/v1alpha1
kind: FirmwareCatalog
metadata: {name: demo, namespace: default}
spec:
  url: http://$net.0.1:$control_port/repository/index.yaml
END
}

rollout_manifest() {
    cat <<END
apiVersion: rackwright.dev/v1alpha1
kind: FirmwareRollout
metadata: {name: demo-1-bios, namespace: default}
spec:
  selector: {matchLabels: {rackwright.dev/rack: demo-1}}
  packages: [{name: bios}]
  maxPerRack: $FLASHES_AT_ONCE
  maxFailures: $FLASHES_AT_ONCE
  allowReboot: true
END
}

# Leaves the MachineTypes that the catalogue covers in `models`, with Dell's first.
all_offered() {
    local names
    names=$(kube get machinetypes -o 'jsonpath={.items[?(@.status.availablePackages)].metadata.name}') || return
    read -ra models <<<"$names"
    ((${#models[@]} == ${#PROFILES[@]}))
}

all_behind() { (($(count machines '{.status.drift[*].desired}' "$NEW_BIOS") == ${#RACKS[@]} * FLASHABLE_PER_RACK)); }

desire_firmware() {
    local model
    catalog_manifest >"$dir/config/catalog.yaml"
    await "applying the catalogue" kube apply -f "$dir/config/catalog.yaml" >/dev/null
    await "the catalogue" all_offered
    for model in "${models[@]}"; do
        lcmctl groups add "$model" all --all "bios=$NEW_BIOS" &>"$dir/logs/tour.log" || give_up "a desired version"
    done
    await "the firmware scans" all_behind
}

rolled_out() {
    local status phase updated active failed
    status=$(kube get firmwarerollout demo-1-bios \
        -o 'jsonpath={.status.phase} {.status.updated} {.status.active} {.status.failed}') || return
    read -r phase updated active failed <<<"$status"
    [[ $phase ]] || return
    progress "$updated of $FLASHABLE_PER_RACK servers are updated, and $active under way"
    if ((failed > 0)) || [[ $phase == Complete && $updated != "$FLASHABLE_PER_RACK" ]]; then
        lcmctl rollout status demo-1-bios >&2 || true
        give_up "the rollout"
    fi
    [[ $phase == Complete ]]
}

roll_out() {
    rollout_manifest >"$dir/config/rollout.yaml"
    await "applying the rollout" kube apply -f "$dir/config/rollout.yaml" >/dev/null
    await "the rollout" rolled_out
}
