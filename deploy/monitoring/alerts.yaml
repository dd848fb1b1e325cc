# Prometheus alert rules. See docs/monitoring.md.
groups:
- name: rackwright
  rules:
  - alert: RackwrightNoLeader
    expr: absent(rackwright_coordinator_ready == 1)
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: No coordinator is ready. Racks keep to their last Plans; read the coordinators' logs.
  - alert: RackwrightRackSilent
    expr: max by (rack) (rackwright_rack_connected) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The agent of {{ $labels.rack }} is not connected. Run rackwright-agent status on its machine.
  - alert: RackwrightCertificateExpiring
    expr: max by (rack) (rackwright_rack_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The certificate of {{ $labels.rack }} expires within 14 days. Its agent renews it once it is connected.
  - alert: RackwrightAgentProblem
    expr: max by (rack, reason) (rackwright_agent_problems) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The agent of {{ $labels.rack }} has the problem {{ $labels.reason }}. Run lcmctl doctor.
  - alert: RackwrightBmcDown
    expr: max by (rack, namespace, server) (rackwright_server_bmc_up) == 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The BMC of {{ $labels.server }} cannot be used. See its OOB's Ready condition.
  - alert: RackwrightHardwareCritical
    expr: max by (rack, namespace, server) (rackwright_server_health) == 2
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The BMC of {{ $labels.server }} reports a critical fault. See its OOB's Healthy condition.
  - alert: RackwrightClusterNotReady
    expr: sum by (reason) (rackwright_objects{kind="Cluster", ready!="True"}) > 0
    for: 3h
    labels: {severity: warning}
    annotations:
      summary: A Cluster has been at {{ $labels.reason }} for 3 hours. See kubectl get clusters -A -o wide.
  - alert: RackwrightHostNotReady
    expr: sum by (reason) (rackwright_objects{kind="Metal3Host", ready!="True"}) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: Metal3Hosts have been at {{ $labels.reason }} for 2 hours. See kubectl get metal3hosts -A.
