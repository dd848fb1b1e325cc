# What the coordinator needs for Inventories and Harvester clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-clusters}
rules:
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters, inventories]
  verbs: [get, list, watch, patch]
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters/status, inventories/status]
  verbs: [update]
- apiGroups: [bmc.tinkerbell.org]
  resources: [baseboardmanagements]
  verbs: [create, update]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmcjobs]
  verbs: [create, delete]
- apiGroups: [tinkerbell.org]
  resources: [hardware]
  verbs: [create, update, delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - clusters.metal.harvesterhci.io
  - inventories.metal.harvesterhci.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-clusters}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-clusters}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
