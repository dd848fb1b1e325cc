{{/* The families of controllers that are off, as the coordinator names them. */}}
{{- define "rackwright.disabled" -}}
{{- $off := list }}
{{- range $family, $on := .Values.controllers }}
{{- if not $on }}{{ $off = append $off (kebabcase $family) }}{{ end }}
{{- end }}
{{- join "," $off }}
{{- end }}

{{/* The files of rbac/ that apply. A standalone coordinator installs the same ones. */}}
{{- define "rackwright.rbac" -}}
{{- $files := list "coordinator" "people" }}
{{- if not .Values.rackNamespaces }}{{ $files = append $files "every-namespace" }}{{ end }}
{{- range $family, $on := .Values.controllers }}
{{- if $on }}{{ $files = append $files (kebabcase $family) }}{{ end }}
{{- end }}
{{- if .Values.controllers.assets }}{{ $files = append $files "asset-authors" }}{{ end }}
{{- range $files }}
---
{{ $.Files.Get (printf "rbac/%s.yaml" .) | replace "rackwright-system" $.Release.Namespace | trim }}
{{- end }}
{{- end }}

{{/* Not empty if the firmware store is a PersistentVolumeClaim. */}}
{{- define "rackwright.hasClaim" -}}
{{- if and .Values.controllers.firmware (not .Values.firmware.s3.url) }}true{{ end }}
{{- end }}

{{/* What both pods share. It ends in the first lines of their one container. */}}
{{- define "rackwright.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "priorityClassName" }}
{{- with index $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
containers:
- image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command: [rackwright-coordinator]
  securityContext:
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
{{- end }}
