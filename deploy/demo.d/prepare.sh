# shellcheck shell=bash disable=SC2154 # deploy/demo sets root and mode.
# Finds, builds or installs the programs, and lists their paths in `programs`.

OURS=(rackwright-coordinator rackwright-agent rackwright-sim lcmctl)
KUBERNETES=(etcd kube-apiserver kube-controller-manager kubectl)

have() { type -P "$1" >/dev/null; }

# Usage: holds FOLDER PROGRAM...
holds() {
    local program
    for program in "${@:2}"; do
        [[ -f $1/$program && -x $1/$program ]] || return 1
    done
}

can_write() {
    local path=$1
    while [[ ! -e $path ]]; do path=$(dirname "$path"); done
    [[ -d $path && -w $path ]]
}

# Names all that is missing at once, with the one command that installs it.
require() {
    local program missing=() packages install='' compiler=gcc
    for program; do have "$program" || missing+=("$program"); done
    ((${#missing[@]})) || return 0
    if have apt-get; then
        install='apt-get update && sudo apt-get install' compiler=build-essential
    elif have dnf; then
        install='dnf install'
    elif have zypper; then
        install='zypper install'
    elif have pacman; then
        install='pacman -S'
    elif have apk; then
        install='apk add' compiler=build-base
    fi
    [[ $install ]] || die "missing: ${missing[*]}; install that with your package manager"
    packages=$(printf '%s\n' "${missing[@]}" | sed -E "s/^cc$/$compiler/; s/^(flock|setsid)$/util-linux/" | sort -u)
    install="sudo $install ${packages//$'\n'/ }"
    ((EUID != 0)) || install=${install//sudo /}
    die "missing: ${missing[*]}. To install that, run:"$'\n'"    $install"
}

# Prints why nothing can be built, if so.
build_obstacle() {
    if ! can_write "$target/debug"; then
        echo "you cannot write to $target/debug (CARGO_TARGET_DIR names another place)"
    elif ! (cd "$root" && RUSTUP_AUTO_INSTALL=0 cargo --version) &>/dev/null; then
        echo "no working cargo is on PATH (https://rustup.rs installs Rust)"
    fi
}

# Prints the folder that deploy/install-kubernetes has filled, or else one that it can fill.
tools_folder() {
    local folder candidates=("$target/tools" "${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/rackwright")
    for folder in "${candidates[@]}"; do
        if holds "$folder/bin" "${KUBERNETES[@]}"; then echo "$folder" && return; fi
    done
    for folder in "${candidates[@]}"; do
        if can_write "$folder/bin"; then echo "$folder" && return; fi
    done
}

prepare() {
    local target binaries tools program path needed=(flock setsid) build=false install=false obstacle
    target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
    binaries=$(realpath -m -- "${DEMO_BINARIES:-$target/debug}")
    if [[ ${DEMO_BINARIES:-} ]]; then
        holds "$binaries" "${OURS[@]}" || die "DEMO_BINARIES must name a folder that holds ${OURS[*]}"
    elif obstacle=$(build_obstacle) && [[ -z $obstacle ]]; then
        build=true
        needed+=(cc)
    else
        holds "$binaries" "${OURS[@]}" || die "cannot build: $obstacle"
        say "using the programs in $binaries as they are, without building: $obstacle"
    fi

    tools=$(tools_folder)
    for program in "${KUBERNETES[@]}"; do
        [[ $tools && -x $tools/bin/$program ]] && continue
        have "$program" || install=true
    done
    if $install; then
        [[ $tools ]] || die "there is nowhere to install Kubernetes; set XDG_CACHE_HOME to a folder of yours"
        have micromamba || have mamba || have conda || needed+=(curl tar gzip)
    fi
    require "${needed[@]}"

    # What is on PATH today may not be on it when the prepared demo runs.
    if $install || [[ $mode == prepare && $tools ]]; then
        "$root/deploy/install-kubernetes" "$tools" >/dev/null
    fi
    if $build; then
        say "building; the first time, that takes some minutes"
        (cd "$root" && CARGO_TARGET_DIR=$target cargo build --locked --workspace --bins)
    fi

    programs=()
    for program in "${OURS[@]}"; do programs+=("$binaries/$program"); done
    for program in "${KUBERNETES[@]}"; do
        path=$tools/bin/$program
        [[ $tools && -x $path ]] || path=$(type -P "$program")
        programs+=("$(realpath -s -- "$path")")
    done
}
