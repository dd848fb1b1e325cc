# For a coordinator without --rack-namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackwright-coordinator-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-secrets}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: rackwright-system}]
