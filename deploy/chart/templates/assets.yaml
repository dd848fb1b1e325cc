{{- if .Values.controllers.assets }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright-assets
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: rackwright-assets, app.kubernetes.io/part-of: rackwright}
spec:
  # It holds no election.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: rackwright-assets}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackwright-assets, app.kubernetes.io/part-of: rackwright}
    spec:
      serviceAccountName: rackwright-assets
      {{- include "rackwright.pod" . | nindent 6 }}
        name: controller
        args:
        - --only-assets
        {{- range .Values.assets.catalogSources }}
        - --catalog-source={{ . }}
        {{- end }}
        {{- range .Values.assets.operatorConfig }}
        - {{ printf "--operator-config=%s" . | quote }}
        {{- end }}
        resources: {{ toJson .Values.assets.resources }}
{{- end }}
