{{/*
A part's service account, roles and bindings. It takes (list $ PART RULES), where RULES holds the rules of the
`ClusterRole` and those of the `Role` in the release's namespace.
*/}}
{{- define "nameplate.rbac" -}}
{{- $ := index . 0 -}}
{{- $part := initial . -}}
{{- $account := (get $.Values (index . 1)).serviceAccount -}}
{{- if not $account.name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nameplate.annotated" (list (include "nameplate.metadata" $part) $account.annotations) | nindent 2 }}
{{- end }}
{{- range $kind, $rules := empty (include "nameplate.createsRbac" $) | ternary dict (index . 2) }}
{{- $metadata := include "nameplate.metadata" $part | fromYaml }}
{{- if eq $kind "ClusterRole" }}
{{- $metadata = include "nameplate.clusterMetadata" $part | fromYaml }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nameplate.serviceAccount" $part }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
