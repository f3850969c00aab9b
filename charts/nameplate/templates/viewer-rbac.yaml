{{- /*
Self-service. Whoever has `view` in a namespace gets the ClusterRole there. The Role opens the way to the controller, which
tells a caller only of a namespace whose Events that caller may read.
*/ -}}
{{- $viewer := .Values.viewer | default dict }}
{{- if and (include "nameplate.createsRbac" .) (ne (toString $viewer.enabled) "false") }}
{{- $part := list . "viewer" }}
{{- $sources := include "nameplate.sources" . | splitList " " }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $aggregation := dict "labels" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true") }}
  {{- merge (include "nameplate.clusterMetadata" $part | fromYaml) $aggregation | toYaml | nindent 2 }}
rules:
  # No such resource exists. The commands find the release by this rule, among their user's own.
  - {apiGroups: [nameplate.dev], resources: [nameplate-releases], resourceNames: [{{ quote .Release.Namespace }}], verbs: [get]}
  {{- range include "nameplate.shapes" . | fromYamlArray }}
  {{- if and .group (has .source $sources) }}
  - {apiGroups: [{{ .group }}], resources: {{ toJson .resources }}, verbs: [get, list, watch]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nameplate.metadata" $part | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["{{ include "nameplate.name" (list . "controller") }}:admin"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "nameplate.metadata" $part | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "nameplate.name" $part }}}
subjects:
  {{- range $viewer.groups | default (list "system:authenticated") }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
