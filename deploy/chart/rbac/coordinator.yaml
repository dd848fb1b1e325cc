# What the coordinator needs whichever controllers are on.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator}
rules:
- apiGroups: [rackwright.dev]
  resources: [racks]
  verbs: [get, list, watch]
- apiGroups: [rackwright.dev]
  resources: [addressclaims]
  verbs: [get, list, watch, patch]
- apiGroups: [ironcore.dev]
  resources: [oobs]
  verbs: [get, list, watch, create, patch]
# It deletes only a discovered host that a declared one has replaced.
- apiGroups: [metal3.io]
  resources: [baremetalhosts]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [metal.harvesterhci.io]
  resources: [addresspools]
  verbs: [get, list, watch, patch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [baseboardmanagements]
  verbs: [get, list, watch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmcjobs]
  verbs: [get, list, watch, patch]
- apiGroups: [bmc.tinkerbell.org]
  resources: [bmctasks]
  verbs: [get, list, watch, create, patch]
- apiGroups: [tinkerbell.org]
  resources: [hardware]
  verbs: [get, list, watch]
- {apiGroups: [rackwright.dev], resources: [racks/status, addressclaims/status], verbs: [update]}
- {apiGroups: [ironcore.dev], resources: [oobs/status], verbs: [update]}
- {apiGroups: [metal3.io], resources: [baremetalhosts/status], verbs: [update]}
- {apiGroups: [metal.harvesterhci.io], resources: [addresspools/status], verbs: [update]}
- {apiGroups: [bmc.tinkerbell.org], resources: [baseboardmanagements/status, bmcjobs/status, bmctasks/status], verbs: [update]}
- {apiGroups: [tinkerbell.org], resources: [hardware/status], verbs: [update]}
# Nothing is wiped for a deletion that comes with its namespace's.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create, list]
# Kubernetes decides who a caller of the HTTPS API is, and what they may do.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# RBAC cannot limit this verb to names.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - racks.rackwright.dev
  - addressclaims.rackwright.dev
  - oobs.ironcore.dev
  - baremetalhosts.metal3.io
  - addresspools.metal.harvesterhci.io
  - baseboardmanagements.bmc.tinkerbell.org
  - bmcjobs.bmc.tinkerbell.org
  - bmctasks.bmc.tinkerbell.org
  - hardware.tinkerbell.org
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
# For the Racks' namespaces: credentials, user data and installers' logs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-secrets}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, patch]
---
# The CA, the racks' enrolments, the election, and the Services' way to the leader.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [rackwright-coordinator]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [rackwright-ca]
  verbs: [get, create, patch]
- apiGroups: [""]
  resources: [services]
  resourceNames: [rackwright-agents, rackwright-api]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [rackwright-agents, rackwright-api]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-coordinator, namespace: rackwright-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rackwright-coordinator}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
# The CA of the cluster's client certificates, which the HTTPS API takes too.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-client-certificates, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
