# BMCs are in 10.2.0.0/24 and hosts in 10.2.1.0/24. The agent is in neither: the router relays the DHCP of
# both to it.
apiVersion: v1
kind: Secret
metadata: {name: relayed-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - addressRange: 10.2.0.0/24
      protocol: Redfish
      defaultCredentials: [{username: "ADMIN", password: "ADMIN"}]
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: relayed-bmcs, namespace: default}
spec:
  cidr: 10.2.0.0/24
  gateway: 10.2.0.1
  reservedAddresses: [10.2.0.2, 10.2.0.3] # the routers behind that gateway
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: relayed-hosts, namespace: default}
spec:
  cidr: 10.2.1.0/24
  gateway: 10.2.1.1
  reservedAddresses: [10.2.1.2, 10.2.1.3]
  dnsServers: [10.0.0.53]
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: relayed}
spec:
  namespace: default
  oob: {cidrs: [10.2.0.0/24], filtersSecret: relayed-filters, pool: relayed-bmcs}
  boot: {cidrs: [10.2.1.0/24], pool: relayed-hosts}
