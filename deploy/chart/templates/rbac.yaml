{{- include "rackwright.rbac" . }}
{{- range .Values.rackNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rackwright-coordinator-secrets, namespace: {{ quote . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-coordinator-secrets}
subjects: [{kind: ServiceAccount, name: rackwright-coordinator, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
