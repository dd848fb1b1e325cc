{{- range $name, $port := dict "agents" (list 7443 "UDP") "api" (list 8443 "TCP") }}
{{- $service := (index $.Values $name).service }}
---
# It has no selector: the leader writes its EndpointSlice.
apiVersion: v1
kind: Service
metadata:
  name: rackwright-{{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {app.kubernetes.io/name: rackwright-{{ $name }}, app.kubernetes.io/part-of: rackwright}
  {{- with $service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $service.type }}
  ports:
  - name: {{ $name }}
    port: {{ int $service.port }}
    targetPort: {{ first $port }}
    protocol: {{ last $port }}
    {{- if and $service.nodePort (ne $service.type "ClusterIP") }}
    nodePort: {{ int $service.nodePort }}
    {{- end }}
{{- end }}
