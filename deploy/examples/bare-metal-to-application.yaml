# A rack, its pools, three servers, a Harvester cluster on them and a PostgreSQL database on that, in one apply.
# Applying this overwrites the three disks. The cluster needs OLM, and the controller
# --catalog-source olm/operatorhubio-catalog/cloudnative-pg. See docs/operated-assets.md.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {name: row-b-01}
spec:
  namespace: shop
  oob: {cidrs: [203.0.113.0/25]}
  boot: {cidrs: [203.0.113.128/25]}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: nodes, namespace: shop}
spec: {cidr: 203.0.113.192/27, netmask: 255.255.255.128, gateway: 203.0.113.129, dnsServers: [203.0.113.129]}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {name: vips, namespace: shop}
spec: {cidr: 203.0.113.224/29, netmask: 255.255.255.128, gateway: 203.0.113.129}
---
apiVersion: v1
kind: Secret
metadata: {name: bmcs, namespace: shop}
stringData: {username: "admin", password: "their-password"}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Inventory
metadata: {name: node-1, namespace: shop}
spec:
  primaryDisk: /dev/disk/by-id/wwn-0x5002538e40a1b2d1
  managementInterfaceMacAddress: "0c:c4:7a:00:01:01"
  efiBoot: true
  baseboardSpec: {connection: {host: 203.0.113.11, authSecretRef: {name: bmcs}}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Inventory
metadata: {name: node-2, namespace: shop}
spec:
  primaryDisk: /dev/disk/by-id/wwn-0x5002538e40a1b2d2
  managementInterfaceMacAddress: "0c:c4:7a:00:01:02"
  efiBoot: true
  baseboardSpec: {connection: {host: 203.0.113.12, authSecretRef: {name: bmcs}}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Inventory
metadata: {name: node-3, namespace: shop}
spec:
  primaryDisk: /dev/disk/by-id/wwn-0x5002538e40a1b2d3
  managementInterfaceMacAddress: "0c:c4:7a:00:01:03"
  efiBoot: true
  baseboardSpec: {connection: {host: 203.0.113.13, authSecretRef: {name: bmcs}}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Cluster
metadata: {name: production, namespace: shop}
spec:
  version: v1.4.1
  imageURL: http://images.example/harvester
  nodes:
  - {inventoryReference: {name: node-1}, addressPoolReference: {name: nodes}}
  - {inventoryReference: {name: node-2}, addressPoolReference: {name: nodes}}
  - {inventoryReference: {name: node-3}, addressPoolReference: {name: nodes}}
  vipConfig: {addressPoolReference: {name: vips}}
---
apiVersion: aalm.altemista.com/v1alpha1
kind: OperatedAsset
metadata: {name: orders, namespace: shop}
spec:
  clusterRef: {name: production}
  operator: {name: cloudnative-pg, channel: stable-v1, source: operatorhubio-catalog, sourceNamespace: olm}
  asset:
    apiVersion: postgresql.cnpg.io/v1
    kind: Cluster
    metadata: {name: orders}
    spec: {instances: 3, storage: {size: 20Gi}}
