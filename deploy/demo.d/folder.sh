# shellcheck shell=bash disable=SC2154 # deploy/demo sets root.
# The demo's folder: who may use it, and what is removed from it.

# Its presence makes a folder a demo's. It holds the word "temporary" if the folder goes at the end.
MARK=.rackwright-demo

anything_runs() {
    local name
    for name in script "${SERVICES[@]}"; do
        if running "$name"; then return 0; fi
    done
    return 1
}

check_owner() {
    [[ -O $dir/$MARK ]] || ((EUID == 0)) || die "the demo in $dir is another user's"
}

check_folder() {
    [[ $dir != *[:[:cntrl:]]* ]] ||
        die "PATH cannot hold a folder with a colon or control character in its name; give another --dir"
    can_write "$dir" || die "$dir is not a folder that you can write to; give another --dir"
    if [[ -f $dir/$MARK ]]; then
        check_owner
        ! anything_runs ||
            die "a demo is running in $dir; end it with: $(quote "$root/deploy/demo") --stop --dir $(quote "$dir")"
    elif [[ -d $dir && (! -r $dir || $(ls -A "$dir")) ]]; then
        die "$dir holds files that are not a demo's; give a new or empty folder"
    fi
}

claim_folder() {
    local kind=kept
    if [[ -z $dir ]]; then
        dir=$(realpath "$(mktemp -d -t rackwright-demo.XXXXXX)") kind=temporary
    fi
    check_folder
    mkdir -p "$dir"
    cd "$dir" || exit
    umask 077
    {
        # Of two demos that start together, the second finds the first one's record.
        flock 9
        check_folder
        echo "$kind" >"$dir/$MARK"
        rm -rf env ca.pem bin cluster config logs run state
        mkdir bin config logs run state
        remember script $$
    } 9<.
}

release_folder() {
    if grep -qsx temporary "$dir/$MARK"; then rm -rf "$dir"; fi
}

stop_demo() {
    local outcome="no demo is running in $dir"
    if [[ -f $dir/$MARK ]]; then
        check_owner
        if anything_runs; then outcome=stopped; fi
        # A demo in the foreground, or still on its tour, would take the end of its services for a failure.
        if running script; then end_process 60 "$identity"; fi
        stop_services
        release_folder
    elif [[ -e $dir && (! -r $dir || $(ls -A "$dir")) ]]; then
        die "$dir is not the folder of a demo of yours; give the --dir that it was started with"
    fi
    say "$outcome"
}
