# shellcheck shell=bash
say() { echo "tests/bench: $*" >&2; }
die() {
    say "$@"
    exit 1
}
