# shellcheck shell=bash disable=SC2034 # The benchmarks use the constants.
# A boot network: an interface that has the servers' addresses, and a network namespace for each host.

BOOT_NETWORK=10.9.0.0/16
declare -A ADDRESS=([ours]=10.9.0.1 [peer]=10.9.0.2 [stateless]=10.9.0.3)

# Gives the interface `boot` its addresses.
address_servers() {
    local address
    for address in "${ADDRESS[@]}"; do ip address add "$address/16" dev boot; done
}

# Usage: add_host NAME ADDRESS LINK_ARGUMENT...
# The arguments describe our end of the host's cable to `ip link add`.
add_host() {
    touch "$1.net"
    unshare --net="$1.net" true
    ip link add "${@:3}" up type veth peer name eth0 netns "./$1.net"
    on_host "$1" ip -batch - <<END
address add $2/16 dev eth0
link set eth0 up
END
}

# Usage: on_host NAME COMMAND...
on_host() { nsenter --net="$1.net" "${@:2}"; }

# Usage: listening SIDE UDP_PORT
listening() { [[ $(ss -Hlun "src ${ADDRESS[$1]}:$2") ]]; }
