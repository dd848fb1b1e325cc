# What the coordinator needs for Metal3Hosts and their deployments.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-hosts-on-demand}
rules:
- apiGroups: [rackwright.dev]
  resources: [metal3hosts]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rackwright.dev]
  resources: [metal3hostdeployments]
  verbs: [get, list, watch, update, patch]
- apiGroups: [rackwright.dev]
  resources: [datatemplates]
  verbs: [get, list, watch]
- apiGroups: [rackwright.dev]
  resources: [datas]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rackwright.dev]
  resources: [metal3hosts/status, metal3hostdeployments/status, datatemplates/status, datas/status]
  verbs: [update]
- apiGroups: [metal3.io]
  resources: [baremetalhosts]
  verbs: [update]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - metal3hosts.rackwright.dev
  - metal3hostdeployments.rackwright.dev
  - datatemplates.rackwright.dev
  - datas.rackwright.dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-hosts-on-demand}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-hosts-on-demand}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
