apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nameplate.metadata" (list . "config") | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml (.Values.config | default dict) | nindent 4 }}
{{- with include "nameplate.largeConfig" . }}
---
{{- /* It outlasts the upgrade that replaces it, since the old pods' replacements mount it until the new pods are ready. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") "name" . }}
  {{- merge $kept (include "nameplate.metadata" (list $ "pod-config") | fromYaml) | toYaml | nindent 2 }}
immutable: true
data:
  config.yaml: |
    {{- toYaml $.Values.config | nindent 4 }}
{{- end }}
