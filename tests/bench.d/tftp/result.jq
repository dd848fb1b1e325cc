# From the rounds to the result.

def seconds($side; $window): map(select(.side == $side and .window == $window).seconds) | sort;

def compare($window; $target):
    seconds("ours"; $window) as $ours
    | seconds("peer"; $window) as $peer
    | {ours: $ours[$ours | length / 2 | floor], peer: $peer[$peer | length / 2 | floor]}
    | . + {ratio: (.peer / .ours), target: $target, oursSpan: [$ours[0, -1]], peerSpan: [$peer[0, -1]]};

compare(4; 1.5) + {unit: "seconds", windowOf1: compare(1; 1)} + $job[0] + {cores: $cores, loadAverage: $load}
| walk(if type == "number" then . * 1000 | round / 1000 else . end)
