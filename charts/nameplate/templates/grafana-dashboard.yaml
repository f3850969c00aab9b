{{- $dashboard := .Values.grafanaDashboard }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $more := pick $dashboard "labels" "annotations" }}
  {{- merge (include "nameplate.metadata" (list . "dashboard") | fromYaml) $more | toYaml | nindent 2 }}
data:
  nameplate.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
