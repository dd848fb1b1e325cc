# BMCs have static addresses in 10.4.0.0/24. Hosts boot the installer from their BMC's virtual CD, with a
# static address in 10.4.1.0/24. The agent answers no DHCP.
apiVersion: v1
kind: Secret
metadata: {name: no-dhcp-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - addressRange: 10.4.0.10-10.4.0.99
      protocol: Redfish
      defaultCredentials: [{username: "ADMIN", password: "ADMIN"}]
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: no-dhcp-hosts, namespace: default}
spec: {cidr: 10.4.1.128/25, netmask: 255.255.255.0, gateway: 10.4.1.1, dnsServers: [10.0.0.53]}
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: no-dhcp}
spec:
  namespace: default
  oob: {cidrs: [10.4.0.0/24], scan: true, filtersSecret: no-dhcp-filters}
  boot: {virtualMedia: true, cidrs: [10.4.1.0/24], pool: no-dhcp-hosts}
