{{- /*
Only those that Helm can see to be missing, so never over another product's, and none without a cluster. As hooks
they are no part of the release, which an uninstall or a rollback would take them with. The coordinator upgrades them.
*/}}
{{- if and .Release.IsInstall (lookup "v1" "Namespace" "" "kube-system") }}
{{- $rights := include "rackwright.rbac" . }}
{{- range .Files.Get "files/crds.yaml" | splitList "\n---\n" | rest }}
{{- $crd := fromYaml . }}
{{- if and (contains (printf "- %s\n" $crd.metadata.name) $rights) (not (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name)) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/hook" "pre-install" "helm.sh/resource-policy" "keep") }}
---
{{ toJson $crd }}
{{- end }}
{{- end }}
{{- end }}
