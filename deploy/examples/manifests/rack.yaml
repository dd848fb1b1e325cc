# One rack: BMCs lease their addresses in 192.0.2.0/24, and hosts boot in 198.51.100.0/24.
apiVersion: v1
kind: Secret
metadata: {name: bmc-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    temporaryPassword: "Change-this-7k2x"
    macPrefixes:
    - macPrefix: "0c:c4:7a"
      protocol: Redfish
      defaultCredentials:
      - {username: "ADMIN", password: "ADMIN"}
    - addressRange: 192.0.2.10-192.0.2.50
      protocol: IPMI
      defaultCredentials:
      - {username: "admin", password: "admin"}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: row-a-07-bmcs, namespace: default}
spec: {cidr: 192.0.2.128/25, netmask: 255.255.255.0, gateway: 192.0.2.1}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: row-a-07-hosts, namespace: default}
spec:
  cidr: 198.51.100.0/24
  gateway: 198.51.100.1
  reservedAddresses: [198.51.100.2] # the agent
  dnsServers: [198.51.100.1]
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: row-a-07}
spec:
  namespace: default
  enrollment: Manual
  oob: {cidrs: [192.0.2.0/24], scan: true, filtersSecret: bmc-filters, pool: row-a-07-bmcs}
  boot: {cidrs: [198.51.100.0/24], pool: row-a-07-hosts}
