{{- $volume := .Values.firmware.volume }}
{{- if and (include "rackwright.hasClaim" .) (not $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rackwright-firmware
  namespace: {{ quote .Release.Namespace }}
  # It has the only copy of what was uploaded.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [{{ $volume.accessMode }}]
  resources: {requests: {storage: {{ quote $volume.size }}}}
  {{- with $volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
