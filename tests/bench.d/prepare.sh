# shellcheck shell=bash disable=SC2154 # tests/bench sets root.
# Builds and installs what the benchmarks run, and lists the folders in `programs`.

IRONIC_VERSION=39.0.0
SUSHY_VERSION=5.14.0
OURS=(rackwright-agent rackwright-coordinator rackwright-sim lcmctl)
NAMESPACES=(--net --pid --fork --kill-child --mount-proc)
UNSHARE=(unshare --map-root-user "${NAMESPACES[@]}")

target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
programs=''
PATH=$PATH:/usr/sbin:/sbin

add_programs() { programs=${programs:+$programs:}$1; }

shrink_factor() {
    local factor=${BENCH_SHRINK:-1}
    if [[ ! $factor =~ ^[1-9][0-9]{0,3}$ ]] || ((factor > 1024)); then
        die "BENCH_SHRINK must be a whole number from 1 to 1024"
    fi
    echo "$factor"
}

# Usage: check_machine [PROGRAM:PACKAGE...]
check_machine() {
    local need missing=()
    for need in curl:curl jq:jq ip:iproute2 unshare:util-linux "$@"; do
        type -P "${need%:*}" >/dev/null || missing+=("${need#*:}")
    done
    ((${#missing[@]} == 0)) || die "programs are missing; on Debian, run: sudo apt-get install ${missing[*]}"
    "${UNSHARE[@]}" true || die "cannot make namespaces; allow unprivileged user namespaces, or run as root"
}

# Usage: prepare_rackwright [OTHER_PROGRAM...]
prepare_rackwright() {
    local binaries program kubernetes
    binaries=$(realpath -m -- "${BENCH_BINARIES:-$target/release}")
    if [[ -z ${BENCH_BINARIES:-} ]]; then
        type -P cargo >/dev/null || die "cargo is missing; https://rustup.rs installs Rust"
        (cd "$root" && CARGO_TARGET_DIR=$target cargo build --locked --release "${OURS[@]/#/--package=}")
    fi
    for program in "${OURS[@]}" "$@"; do
        [[ -x $binaries/$program ]] || die "$binaries lacks $program; BENCH_BINARIES must hold ${OURS[*]} $*"
    done
    kubernetes=$("$root/deploy/install-kubernetes" "$target/tools")
    add_programs "$binaries:$kubernetes"
}

# Usage: has_ironic VENV
has_ironic() { "$1/bin/pip" freeze 2>/dev/null | grep -Fx "ironic==$IRONIC_VERSION" >/dev/null; }

prepare_ironic() {
    local venv source
    venv=$(realpath -m -- "${BENCH_IRONIC_VENV:-$target/tools/ironic-$IRONIC_VERSION}")
    if ! has_ironic "$venv"; then
        [[ -z ${BENCH_IRONIC_VENV:-} ]] || die "BENCH_IRONIC_VENV must name a venv with ironic==$IRONIC_VERSION"
        say "installing Ironic $IRONIC_VERSION in $venv"
        python3 -m venv --clear "$venv" || die "cannot make a venv; on Debian, run: sudo apt-get install python3-venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check "ironic==$IRONIC_VERSION" "sushy==$SUSHY_VERSION"
    fi
    # Ironic hashes the BMC's password with 600,000 rounds whenever it looks up a cached session. That is
    # most of its CPU time, and beating it would say nothing about the rest.
    source=$(echo "$venv"/lib/python3*/site-packages/ironic/drivers/modules/redfish/utils.py)
    if grep -q ', 600000)$' "$source"; then sed -i 's/, 600000)$/, 1)  # cut by tests\/bench/' "$source"; fi
    grep -q '# cut by tests/bench$' "$source" || die "found no PBKDF2 of 600,000 rounds to cut in $source"
    add_programs "$venv/bin"
}

prepare_nginx() {
    local prefix=$target/tools/nginx-conda client
    if type -P nginx >/dev/null; then return; fi
    if ! "$prefix/sbin/nginx" -v 2>/dev/null; then
        client=$(type -P micromamba || type -P mamba || type -P conda) ||
            die "nginx is missing; on Debian, run: sudo apt-get install nginx-light"
        say "installing nginx in $prefix"
        # Whatever is there is left from an interrupted run.
        rm -rf "$prefix"
        "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge nginx >&2
    fi
    add_programs "$prefix/sbin"
}

# Usage: prepare_debian PROGRAM:PACKAGE...
# Unpacks the packages and what they lack under target/, because to install a server's package starts the server.
prepare_debian() {
    local need prefix
    for need; do
        if type -P "${need%:*}" >/dev/null; then continue; fi
        prefix=$target/tools/${need#*:}-debian
        [[ -x $prefix/bin/${need%:*} ]] || unpack_debian "${need%:*}" "${need#*:}" "$prefix"
        add_programs "$prefix/bin"
    done
}

# Usage: unpack_debian PROGRAM PACKAGE PREFIX
unpack_debian() {
    local packages archive program
    type -P apt-get >/dev/null || die "$1 is missing; install what Debian calls $2"
    say "unpacking $2 in $3"
    rm -rf "$3"
    mkdir -p "$3/bin"
    mapfile -t packages < <(apt-get --simulate --no-install-recommends install "$2" | awk '$1 == "Inst" { print $2 }')
    (cd "$3" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$2" "${packages[@]}") >&2 ||
        die "cannot download $2; run: sudo apt-get update"
    for archive in "$3"/*.deb; do dpkg-deb --extract "$archive" "$3/files" && rm "$archive"; done
    program=$(PATH=$3/files/usr/sbin:$3/files/usr/bin type -P "$1") || die "the package $2 holds no $1"
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
        "$3/files/usr/lib/$(uname -m)-linux-gnu" "$program" >"$3/bin/$1"
    chmod +x "$3/bin/$1"
}
