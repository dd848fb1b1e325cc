# BMCs, hosts and the agent share 10.1.0.0/24, which has no other DHCP server. The router and the agent
# have addresses below 10.1.0.64, outside both pools.
apiVersion: v1
kind: Secret
metadata: {name: flat-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - macPrefix: "0c:c4:7a"
      protocol: Redfish
      defaultCredentials: [{username: "ADMIN", password: "ADMIN"}]
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: flat-bmcs, namespace: default}
spec: {cidr: 10.1.0.64/26, netmask: 255.255.255.0, gateway: 10.1.0.1}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: flat-hosts, namespace: default}
spec: {cidr: 10.1.0.128/25, netmask: 255.255.255.0, gateway: 10.1.0.1, dnsServers: [10.1.0.1]}
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: flat}
spec:
  namespace: default
  oob: {cidrs: [10.1.0.0/24], filtersSecret: flat-filters, pool: flat-bmcs}
  boot: {cidrs: [10.1.0.0/24], pool: flat-hosts}
