# The site's DHCP server gives out every address: to BMCs in 10.3.0.0/24, and to hosts in 10.3.1.0/24.
# The agent sweeps the first, and on the second only tells its hosts what to boot.
apiVersion: v1
kind: Secret
metadata: {name: proxy-filters, namespace: default}
stringData:
  macPrefixes.yaml: |
    macPrefixes:
    - addressRange: 10.3.0.0/24
      protocol: Redfish
      defaultCredentials: [{username: "ADMIN", password: "ADMIN"}]
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: proxy}
spec:
  namespace: default
  oob: {cidrs: [10.3.0.0/24], scan: true, filtersSecret: proxy-filters}
  boot: {proxyCidrs: [10.3.1.0/24]}
