# shellcheck shell=bash disable=SC2154 # tests/bench sets root and work, and prepare.sh target.

# As deploy/build-installer builds the installer, so that the code is the ramdisk's.
prepare_writer() {
    local host binaries=${BENCH_BINARIES:-}
    if [[ -z $binaries ]]; then
        type -P cargo >/dev/null || die "cargo is missing; https://rustup.rs installs Rust"
        host=$(rustc -vV | sed -n 's/^host: //p')
        (cd "$root" && CARGO_TARGET_DIR=$target RUSTFLAGS="-C target-feature=+crt-static" \
            cargo build --locked --release --target "$host" --package rackwright-installer --example write-image)
        binaries=$target/$host/release
    fi
    [[ -x $binaries/examples/write-image ]] || die "$binaries lacks examples/write-image, of rackwright-installer"
    add_programs "$(realpath -- "$binaries/examples")"
}

image() {
    local here=$root/tests/bench.d/image shrink mebibytes load
    shrink=$(shrink_factor)
    mebibytes=$((1024 / shrink))
    check_machine sfdisk:fdisk zstd:zstd time:time
    [[ $(stat -f -c %T "$work") != tmpfs ]] || die "${work%/*} is in memory; set TMPDIR to a folder on a disk"
    (($(stat -f -c '%a * %S' "$work") >> 20 > 3 * mebibytes)) ||
        die "${work%/*} needs $((3 * mebibytes)) MiB free; set TMPDIR to another folder"
    prepare_writer
    prepare_nginx
    say "running image"
    isolated "$here/both" both "$mebibytes"
    read -r load _ </proc/loadavg
    jq -sc --argjson load "$load" --argjson cores "$(nproc)" --slurpfile job "$work/both/job.json" \
        -f "$here/result.jq" "$work/both/trials.json"
}
