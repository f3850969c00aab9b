{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled }}
{{- $part := list . "metrics" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "nameplate.metadata" $part | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- omit (include "nameplate.selector" $part | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 4 }}
  ports:
    - {name: admin, port: 8080, targetPort: admin, protocol: TCP}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- $labels := dict "labels" ($monitor.labels | default dict) }}
  {{- merge (include "nameplate.metadata" $part | fromYaml) $labels | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "nameplate.selector" $part | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/component]
  endpoints:
    - port: admin
      path: /metrics
      {{- with $monitor.interval }}
      interval: {{ . }}
      {{- end }}
      {{- range $key := list "relabelings" "metricRelabelings" }}
      {{- with get $monitor $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
