{{- define "nameplate.webhookRules" -}}
{{- $selfManaged := eq .Values.certs.mode "self-managed" -}}
ClusterRole:
  # Whether the Service of some Endpoints has a selector, and the check subdomain-service.
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  # A workload's earlier templates, which tell a rollback from a new mistake.
  - {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
  {{- if include "nameplate.selectsNamespaces" . }}
  # The labels by which policies select namespaces.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  {{- end }}
  {{- if $selfManaged }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ include "nameplate.webhookConfiguration" . }}]
    verbs: [get, list, watch, patch]
  {{- end }}
Role:
  # The ledger.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- if $selfManaged }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "nameplate.tlsSecret" . }}]
    verbs: [get, list, watch, update]
  # To restore that Secret if it is deleted. RBAC cannot limit `create` to a name.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
{{- end }}

{{- if .Values.webhook.enabled }}
{{- include "nameplate.rbac" (list . "webhook" (include "nameplate.webhookRules" . | fromYaml)) }}
{{- end }}
