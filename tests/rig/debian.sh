# shellcheck shell=bash
# What this machine's own apt configuration says about Debian.

# Prints "MIRROR CODENAME" for the base suite, such as bookworm.
debian_source() {
    # shellcheck disable=SC2016 # apt expands these fields
    apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' 'Identifier: Packages' |
        awk '$2 !~ /-/ && !found { print; found = 1 } END { exit !found }' && return
    echo "apt lists no Debian mirror; run 'apt-get update' on Debian, or use 'tests/run --quick'" >&2
    return 1
}
