# shellcheck shell=bash disable=SC2154 # tests/bench sets root.
# Builds and installs what the benchmarks run, and lists the folders in `programs`.

IRONIC_VERSION=39.0.0
SUSHY_VERSION=5.14.0
OURS=(rackwright-agent rackwright-coordinator rackwright-sim lcmctl)
UNSHARE=(unshare --map-root-user --net --pid --fork --kill-child --mount-proc)

target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
programs=''
PATH=$PATH:/usr/sbin:/sbin

add_programs() { programs=${programs:+$programs:}$1; }

# Usage: check_machine [PROGRAM:PACKAGE...]
check_machine() {
    local need missing=()
    for need in curl:curl jq:jq ip:iproute2 unshare:util-linux "$@"; do
        type -P "${need%:*}" >/dev/null || missing+=("${need#*:}")
    done
    ((${#missing[@]} == 0)) || die "programs are missing; on Debian, run: sudo apt-get install ${missing[*]}"
    "${UNSHARE[@]}" true || die "cannot make namespaces; allow unprivileged user namespaces, or run as root"
}

prepare_rackwright() {
    local binaries program kubernetes
    binaries=$(realpath -m -- "${BENCH_BINARIES:-$target/release}")
    if [[ -z ${BENCH_BINARIES:-} ]]; then
        type -P cargo >/dev/null || die "cargo is missing; https://rustup.rs installs Rust"
        (cd "$root" && CARGO_TARGET_DIR=$target cargo build --locked --release "${OURS[@]/#/--package=}")
    fi
    for program in "${OURS[@]}"; do
        [[ -x $binaries/$program ]] || die "$binaries lacks $program; BENCH_BINARIES must hold ${OURS[*]}"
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
