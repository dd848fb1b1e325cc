# Who may write OperatedAssets, wherever their controller runs. See docs/operated-assets.md.
# OLM gives a namespace's editors the kinds that an operator owns, so an asset is nothing that they could not make.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-assets-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-assets-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- apiGroups: [aalm.altemista.com]
  resources: [operatedassets]
  verbs: [get, list, watch]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rackwright-assets-authors}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [aalm.altemista.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [operatedassets]}
  validations:
  - expression: >-
      object == null || !has(object.spec.clusterRef) || (oldObject != null && object.spec == oldObject.spec) ||
      authorizer.group('').resource('secrets').namespace(request.namespace)
        .name(object.spec.clusterRef.name + '-kubeconfig').check('get').allowed()
    messageExpression: >-
      'spec.clusterRef acts with the kubeconfig of that Cluster, so you need the right to get the Secret ' +
      object.spec.clusterRef.name + '-kubeconfig'
    reason: Forbidden
  # The garbage collector may take its finalizer away before the controller has seen it.
  - expression: >-
      object != null || !has(oldObject.spec.clusterRef) || request.options.?propagationPolicy.orValue('') != 'Orphan' ||
      oldObject.metadata.?annotations[?'rackwright.dev/abandon'].orValue('') == 'true'
    message: to leave the asset on its Cluster, first annotate the OperatedAsset with rackwright.dev/abandon=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rackwright-assets-authors}
spec: {policyName: rackwright-assets-authors, validationActions: [Deny]}
