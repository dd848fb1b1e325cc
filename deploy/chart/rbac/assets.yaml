# The controller of OperatedAssets has an account of its own, which cannot read the BMCs' Secrets.
# See docs/operated-assets.md.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rackwright-assets, namespace: rackwright-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch, patch]
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets/status, operatedassets/finalizers]
  verbs: [update]
- apiGroups: [metal.harvesterhci.io]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [operators.coreos.com]
  resources: [operatorgroups, subscriptions]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions]
  verbs: [list, watch, delete]
- apiGroups: [operators.coreos.com]
  resources: [installplans]
  verbs: [list, watch]
---
# The assets' kinds. OLM makes a role for each CRD that an operator owns.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets-kinds}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {olm.managed: "true", rbac.authorization.k8s.io/aggregate-to-admin: "true"}
---
# A role in an operator's bundle can have the same labels. While one has wider rights, no further kind is granted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-kinds}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [clusterroles]
      resourceNames: [rackwright-assets-kinds]
  validations:
  - expression: >-
      !has(object.rules) || object.rules == null || object.rules.all(rule, has(rule.apiGroups) &&
        rule.apiGroups.all(group, group.contains('.') && group != 'rbac.authorization.k8s.io'))
    message: the controller of OperatedAssets may be given only the kinds of operators
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-kinds}
spec: {policyName: rackwright-assets-kinds, validationActions: [Deny]}
---
# The coordinator binds this only in a Namespace that the controller made, which must be empty to be deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-assets-survey}
rules:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-assets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-assets}
subjects: [{kind: ServiceAccount, name: rackwright-assets, namespace: rackwright-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-assets-kinds}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-assets-kinds}
subjects: [{kind: ServiceAccount, name: rackwright-assets, namespace: rackwright-system}]
---
# RBAC cannot limit rights to namespaces that do not exist yet.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-controller}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [namespaces]}
    - {apiGroups: [operators.coreos.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == 'system:serviceaccount:rackwright-system:rackwright-assets'
  variables:
  - name: place
    expression: >-
      request.resource.resource != 'namespaces' ? dyn(namespaceObject) : oldObject != null ? oldObject : object
  validations:
  - expression: >-
      variables.place.metadata.name == variables.place.metadata.?labels[?'rackwright.dev/operators-for'].or(
        variables.place.metadata.?annotations[?'rackwright.dev/created-for']).orValue('') + '-operators'
    message: the controller of OperatedAssets may change only the operators' Namespaces and what is in them
  - expression: >-
      request.resource.resource != 'operatorgroups' || object == null ||
      object.?spec.?targetNamespaces.orValue([]).map(target, target + '-operators') == [request.namespace]
    message: an OperatorGroup of the controller of OperatedAssets may target only the namespace that it is for
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-controller}
spec: {policyName: rackwright-assets-controller, validationActions: [Deny]}
---
# The coordinator keeps the CRD, and grants the controller what no ClusterRole can.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackwright-coordinator-assets}
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rackwright-assets-survey]
  verbs: [bind]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, update]
  resourceNames:
  - operatedassets.aalm.altemista.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-assets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-assets}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
---
# With those rights alone it could let itself list the Secrets of any namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-coordinator-assets}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [roles, rolebindings]}
  matchConditions:
  - name: coordinator
    expression: request.userInfo.username == 'system:serviceaccount:rackwright-system:rackwright-coordinator'
  validations:
  - expression: request.name.startsWith('rackwright-assets')
    message: the coordinator may change only what it grants to the controller of OperatedAssets
  - expression: >-
      object == null || object.?subjects.orValue([]).all(subject, subject.kind == 'ServiceAccount' &&
        subject.name == 'rackwright-assets' && subject.namespace == 'rackwright-system')
    message: the coordinator may grant rights only to the controller of OperatedAssets
  - expression: >-
      object == null || !has(object.roleRef) || object.roleRef.kind == 'Role' ||
      namespaceObject.metadata.name == namespaceObject.metadata.?annotations[?'rackwright.dev/created-for'].orValue('') + '-operators'
    message: the controller of OperatedAssets may look only into the Namespaces that it made
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-coordinator-assets}
spec: {policyName: rackwright-coordinator-assets, validationActions: [Deny]}
