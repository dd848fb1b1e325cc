# What the coordinator needs for firmware.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-firmware}
rules:
- apiGroups: [lifecycle.ironcore.dev]
  resources: [machines, machinetypes]
  verbs: [get, list, watch, create, patch]
- apiGroups: [rackwright.dev]
  resources: [firmwarecatalogs]
  verbs: [get, list, watch, create, patch]
- apiGroups: [rackwright.dev]
  resources: [firmwarepackages]
  verbs: [get, list, watch, create]
- apiGroups: [rackwright.dev]
  resources: [firmwarerollouts]
  verbs: [get, list, watch, patch]
- {apiGroups: [lifecycle.ironcore.dev], resources: [machines/status, machinetypes/status], verbs: [update]}
- {apiGroups: [rackwright.dev], resources: [firmwarecatalogs/status, firmwarepackages/status, firmwarerollouts/status], verbs: [update]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - machines.lifecycle.ironcore.dev
  - machinetypes.lifecycle.ironcore.dev
  - firmwarecatalogs.rackwright.dev
  - firmwarepackages.rackwright.dev
  - firmwarerollouts.rackwright.dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-firmware}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-firmware}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
