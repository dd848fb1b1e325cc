# A Harvester cluster of one node, in the rack of rack.yaml. Applying this overwrites the node's disk.
apiVersion: v1
kind: Secret
metadata: {name: hci-1-bmc, namespace: default}
stringData: {username: "admin", password: "its-own-password"}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Inventory
metadata: {name: hci-1, namespace: default}
spec:
  primaryDisk: /dev/disk/by-id/wwn-0x5002538e40a1b2c3
  managementInterfaceMacAddress: "0c:c4:7a:00:00:61"
  efiBoot: true
  baseboardSpec:
    connection: {host: 192.0.2.61, authSecretRef: {name: hci-1-bmc}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Cluster
metadata: {name: hci, namespace: default}
spec:
  version: v1.4.1
  imageURL: http://images.example/harvester
  nodes:
  - inventoryReference: {name: hci-1}
    addressPoolReference: {name: row-a-07-hosts}
  vipConfig:
    addressPoolReference: {name: row-a-07-hosts}
    staticAddress: 198.51.100.200
