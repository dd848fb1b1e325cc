{{- $volume := .Values.firmware.volume }}
{{- $isExclusive := and (include "rackwright.hasClaim" .) (ne $volume.accessMode "ReadWriteMany") }}
{{- if and $isExclusive (gt (int .Values.replicas) 1) }}
{{- fail "several replicas need one firmware store: set firmware.s3.url, firmware.volume.accessMode=ReadWriteMany or controllers.firmware=false" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rackwright-coordinator
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: rackwright-coordinator, app.kubernetes.io/part-of: rackwright}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: RollingUpdate
    {{- if $isExclusive }}
    # The old pod must let go of the volume.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector: {matchLabels: {app.kubernetes.io/name: rackwright-coordinator}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackwright-coordinator, app.kubernetes.io/part-of: rackwright}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: rackwright-coordinator
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {app.kubernetes.io/name: rackwright-coordinator}}
      volumes:
      - name: firmware
        {{- if include "rackwright.hasClaim" . }}
        persistentVolumeClaim: {claimName: {{ $volume.existingClaim | default "rackwright-firmware" | quote }}}
        {{- else }}
        emptyDir: {}
        {{- end }}
      {{- include "rackwright.pod" . | nindent 6 }}
        name: coordinator
        args:
        - --leader-elect
        - --leader-service=rackwright-agents,rackwright-api
        - --pod-address=$(POD_ADDRESS)
        - --system-namespace={{ .Release.Namespace }}
        - --firmware-dir=/var/lib/rackwright/firmware
        {{- range concat .Values.api.names (list "localhost" "127.0.0.1" (printf "rackwright-api.%s.svc" .Release.Namespace)) }}
        - {{ printf "--api-name=%s" . | quote }}
        {{- end }}
        {{- range .Values.rackNamespaces }}
        - --rack-namespace={{ . }}
        {{- end }}
        {{- with include "rackwright.disabled" . }}
        - --disable={{ . }}
        {{- end }}
        {{- if .Values.controllers.assets }}
        - --asset-controller={{ .Release.Namespace }}/rackwright-assets
        {{- end }}
        {{- if .Values.api.openMetrics }}
        - --open-metrics
        {{- end }}
        {{- with .Values.firmware.s3.url }}
        - {{ printf "--firmware-store=%s" . | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - {name: POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        {{- range .Values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
        {{- with .Values.firmware.s3.secret }}
        envFrom: [{secretRef: {name: {{ quote . }}}}]
        {{- end }}
        ports:
        - {name: agents, containerPort: 7443, protocol: UDP}
        - {name: api, containerPort: 8443, protocol: TCP}
        # Not /readyz, which a standby fails. The leader points the Services at itself.
        readinessProbe: {httpGet: {path: /healthz, port: api, scheme: HTTPS}, periodSeconds: 5, timeoutSeconds: 5}
        livenessProbe: {httpGet: {path: /healthz, port: api, scheme: HTTPS}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
        resources: {{ toJson .Values.resources }}
        volumeMounts: [{name: firmware, mountPath: /var/lib/rackwright/firmware}]
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rackwright-coordinator, namespace: {{ quote .Release.Namespace }}}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: rackwright-coordinator}}
{{- end }}
