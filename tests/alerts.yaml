# For `promtool test rules`.
rule_files: [../deploy/monitoring/alerts.yaml]
tests:
- interval: 1m
  input_series:
  # One coordinator gives way to another, which later loses the rack and then stops.
  - {series: 'rackwright_coordinator_ready{instance="a"}', values: 1x4 stale}
  - {series: 'rackwright_coordinator_ready{instance="b"}', values: _x6 1x13 stale}
  - {series: 'rackwright_rack_connected{instance="a", rack="r"}', values: 1x4 stale}
  - {series: 'rackwright_rack_connected{instance="b", rack="r"}', values: _x6 0 1 1 0x10 stale}
  alert_rule_test:
  - {eval_time: 6m, alertname: RackwrightNoLeader}
  - {eval_time: 12m, alertname: RackwrightRackSilent}
  - eval_time: 15m
    alertname: RackwrightRackSilent
    exp_alerts:
    - exp_labels: {severity: warning, rack: r}
      exp_annotations: {summary: The agent of r is not connected. Run rackwright-agent status on its machine.}
  - eval_time: 25m
    alertname: RackwrightNoLeader
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: No coordinator is ready. Racks keep to their last Plans; read the coordinators' logs.}
- interval: 1m
  input_series:
  # Beside each fault is a series that must stay quiet.
  - {series: 'rackwright_rack_certificate_expiry_timestamp_seconds{rack="r"}', values: 86400x200}
  - {series: 'rackwright_rack_certificate_expiry_timestamp_seconds{rack="well"}', values: 8640000x200}
  - {series: 'rackwright_agent_problems{rack="r", reason="BootServiceDown"}', values: 1x200}
  - {series: 'rackwright_agent_problems{rack="well", reason="BootServiceDown"}', values: _x178 1x22}
  - {series: 'rackwright_server_bmc_up{rack="r", namespace="n", server="s"}', values: 0x200}
  - {series: 'rackwright_server_bmc_up{rack="r", namespace="n", server="restarting"}', values: 1x170 0x30}
  - {series: 'rackwright_server_health{rack="r", namespace="n", server="s"}', values: 2x200}
  - {series: 'rackwright_server_health{rack="r", namespace="n", server="warm"}', values: 1x200}
  - {series: 'rackwright_objects{kind="Cluster", ready="False", reason="Booting"}', values: 1x200}
  - {series: 'rackwright_objects{kind="Cluster", ready="True", reason="Ready"}', values: 1x200}
  - {series: 'rackwright_objects{kind="Metal3Host", ready="False", reason="NoHost"}', values: 3x200}
  - {series: 'rackwright_objects{kind="Metal3Host", ready="False", reason="Booting"}', values: _x170 1x30}
  alert_rule_test:
  - eval_time: 185m
    alertname: RackwrightCertificateExpiring
    exp_alerts:
    - exp_labels: {severity: warning, rack: r}
      exp_annotations:
        summary: The certificate of r expires within 14 days. Its agent renews it once it is connected.
  - eval_time: 185m
    alertname: RackwrightAgentProblem
    exp_alerts:
    - exp_labels: {severity: warning, rack: r, reason: BootServiceDown}
      exp_annotations:
        summary: The agent of r has the problem BootServiceDown. Run lcmctl doctor.
  - eval_time: 185m
    alertname: RackwrightBmcDown
    exp_alerts:
    - exp_labels: {severity: warning, rack: r, namespace: "n", server: s}
      exp_annotations:
        summary: The BMC of s cannot be used. See its OOB's Ready condition.
  - eval_time: 185m
    alertname: RackwrightHardwareCritical
    exp_alerts:
    - exp_labels: {severity: critical, rack: r, namespace: "n", server: s}
      exp_annotations:
        summary: The BMC of s reports a critical fault. See its OOB's Healthy condition.
  - eval_time: 185m
    alertname: RackwrightClusterNotReady
    exp_alerts:
    - exp_labels: {severity: warning, reason: Booting}
      exp_annotations:
        summary: A Cluster has been at Booting for 3 hours. See kubectl get clusters -A -o wide.
  - eval_time: 185m
    alertname: RackwrightHostNotReady
    exp_alerts:
    - exp_labels: {severity: warning, reason: NoHost}
      exp_annotations:
        summary: Metal3Hosts have been at NoHost for 2 hours. See kubectl get metal3hosts -A.
