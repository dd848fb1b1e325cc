# From the figures of our side and the peer's to the result.

def mib: if type == "number" and . > 0 then . / 1024 else error("a memory figure is missing") end;
def memory(rest; peak): {restMiB: (rest | mib), peakMiB: (peak | mib)} | .addedMiB = .peakMiB - .restMiB;

def side: {
    uploadSeconds: (.uploaded - .began),
    toRackSeconds: (.flashing.began - .uploaded),
    flashSeconds: (.flashing.ended - .flashing.began),
    closingSeconds: (.ended - .flashing.ended),
    peakFlashing,
    wireBytes,
    crossings: (.wireBytes / .packageBytes),
    loadAverage: .load
};

if any(.wireBytes < (.sentBytes // .packageBytes)) then error("the kernel counted fewer bytes than were sent") else . end
| . as [$ours, $peer]
| map(.ended - .began) as [$oursSeconds, $peerSeconds]
| ($ours | {
    agent: memory(.agentRestKiB; .agentKiB),
    coordinator: memory(.coordinatorRestKiB; .coordinatorKiB),
    lcmctl: memory(.lcmctlRestKiB; [.uploadKiB, .installKiB] | max)
}) as $memory
| ($ours | .catalog + {
    lcmctlPeakMiB: (.inspectKiB | mib),
    coordinatorRestMiB: (.catalogRestKiB | mib),
    coordinatorPeakMiB: (.catalogKiB | mib)
}) as $catalog
| {
    ours: $oursSeconds,
    peer: $peerSeconds,
    ratio: ($peerSeconds / $oursSeconds),
    unit: "seconds",
    targetsMet: {
        uplinkOnce: ($ours | .sentBytes == .packageBytes and side.crossings < 1.5),
        addedUnder50MiB: all($memory[]; .addedMiB < 50),
        catalogUnder100MiB: ($catalog | [.lcmctlPeakMiB, .coordinatorPeakMiB] | max < 100)
    },
    shrink: $shrink,
    packageBytes: $ours.packageBytes,
    servers: $ours.servers,
    cores: $cores,
    oursDetail: ($ours | side + {sentBytes} + $memory),
    peerDetail: ($peer | {name} + side),
    catalog: $catalog
}
| walk(if type == "number" then . * 100 | round / 100 else . end)
