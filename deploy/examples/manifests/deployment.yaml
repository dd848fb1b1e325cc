# Three hosts named web-1 to web-3, each with a static address on its second NIC. Applying this installs them.
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: service, namespace: default}
spec: {cidr: 203.0.113.0/24, gateway: 203.0.113.1, dnsServers: [203.0.113.53]}
---
apiVersion: rackwright.dev/v1alpha1
kind: DataTemplate
metadata: {name: web, namespace: default}
spec:
  metaData:
    indexes: [{key: local-hostname, prefix: web-, offset: 1}]
  networkData:
    links:
      ethernets:
      - {id: boot, type: phy, macAddress: {fromHostInterface: eth0}}
      - {id: service, type: phy, macAddress: {fromHostInterface: eth1}}
    networks:
      ipv4DHCP: [{id: boot, link: boot}]
      ipv4: [{id: service, link: service, ipAddressFromIPPool: service}]
    services: {dnsFromIPPool: service}
  userData:
    write_files: [{path: /etc/motd, content: "Managed by Rackwright\n"}]
---
apiVersion: rackwright.dev/v1alpha1
kind: Metal3HostDeployment
metadata: {name: web, namespace: default}
spec:
  replicas: 3
  minReadySeconds: 30
  progressDeadlineSeconds: 1800
  hostSelector:
    matchExpressions: [{key: hardware.rackwright.dev/memory-gib, operator: Gt, values: ["63"]}]
  template:
    metadata: {labels: {app: web}}
    spec:
      image:
        url: http://images.example/debian.qcow2
        checksum: http://images.example/SHA512SUMS
      dataTemplate: {name: web}
      user:
        name: ops
        sudo: ALL=(ALL) NOPASSWD:ALL
        ssh_authorized_keys: [ssh-ed25519 AAAA… ops@example]
      bootScript: |
        command -v nginx || { apt-get update && apt-get install -y nginx; }
