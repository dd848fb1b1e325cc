# From the trials to the result.

def median: sort | .[length / 2 | floor];

group_by(.side)
| map({side: .[0].side, seconds: (map(.seconds) | median), span: (map(.seconds) | [min, max]),
    cpu: (map(.cpu) | median), peakMiB: (map(.peakMiB) | max)})
| (.[] | select(.side == "ours")) as $ours
| (map(select(.side != "ours") | {dd: .side, seconds, span, cpu}) | sort_by(.seconds)) as $peers
| {ours: $ours.seconds, peer: $peers[0].seconds, ratio: ($peers[0].seconds / $ours.seconds), target: 1,
    unit: "seconds", oursSpan: $ours.span, oursCpu: $ours.cpu, oursPeakMiB: $ours.peakMiB, peers: $peers}
    + $job[0] + {cores: $cores, loadAverage: $load}
| walk(if type == "number" then . * 1000 | round / 1000 else . end)
