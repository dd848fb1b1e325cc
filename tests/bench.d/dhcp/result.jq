# From perfdhcp's counts and the CPU times to the result.

# An exchange is two replies.
def cost: 1e6 * (map(.cpuSeconds) | add) / (map(.offers + .acks) | add / 2);

def compare(passes):
    map(select(.pass | IN(passes))) as $runs
    | ($runs | map(select(.side == "ours"))) as $ours
    | ($runs | map(select(.side == "peer"))) as $peer
    | {ours: ($ours | cost), peer: ($peer | cost)}
    | . + {
        ratio: (.peer / .ours),
        rate: $runs[0].rate,
        lost: {ours: ($ours | map(.discovers - .acks) | add), peer: ($peer | map(.discovers - .acks) | add)},
        delayMs: {ours: ($ours | map(.delayMs) | add / length), peer: ($peer | map(.delayMs) | add / length)}
    };

def held($side): map(select(.side == $side and .held).achieved) | max // 0 | round;

compare("new", "returning") + {
    unit: "CPU microseconds an exchange",
    target: 3,
    heldPerSecond: ({ours: held("ours"), peer: held("peer"), stateless: held("stateless")}
        | .target = ([2 * .peer, .stateless] | min)),
    new: compare("new"),
    returning: compare("returning"),
    quiet: compare("quiet")
} + $job[0] + {cores: $cores, loadAverage: $load}
| walk(if type == "number" then . * 100 | round / 100 else . end)
