# From the samples of our side and the peer's to the result.

def total(which; field):
    [.processes[] | select(which) | field] | if length == 0 then error("a process was not found") else add end;

def part(which): {
    cpuSeconds: ((.after | total(which; .cpu)) - (.before | total(which; .cpu))),
    startupCpuSeconds: (.before | total(which; .cpu)),
    peakMiB: (.after | total(which; .peakMiB) | round),
    finalPssMiB: (.after | total(which; .pssMiB) | round)
};

def side: {wallSeconds: (.after.time - .before.time), bmcRequests: (.truth | map(.requests) | add), loadAverage: .load};

# The kernel cuts names to 15 bytes.
def named($name): .name == $name[:15];
def control_plane: named("kube-apiserver") or named("etcd") or named("kube-controller-manager");

(.[0] | part(control_plane | not).cpuSeconds) as $ours
| (.[0] | part(true).cpuSeconds) as $all
| (.[1] | part(true).cpuSeconds) as $peer
| {
    ours: $ours,
    peer: $peer,
    ratio: ($peer / $ours),
    unit: "CPU seconds",
    target: 20,
    oursWithControlPlane: $all,
    ratioWithControlPlane: ($peer / $all),
    servers: (.[0].truth | length),
    cores: $cores,
    oursDetail: (.[0] | side + {
        agent: part(.service == "agent"),
        coordinator: part(.service == "coordinator" and (control_plane | not)),
        apiServer: part(named("kube-apiserver")),
        etcd: part(named("etcd")),
        controllerManager: part(named("kube-controller-manager"))
    }),
    peerDetail: (.[1] | {name: $peerName, processes: (.after.processes | length)} + side + part(true))
}
| walk(if type == "number" then . * 100 | round / 100 else . end)
