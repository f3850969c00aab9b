{{- range $name := include "nameplate.parts" . | splitList " " }}
{{- $budget := (get $.Values $name).podDisruptionBudget }}
{{- if $budget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "nameplate.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $budget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "nameplate.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
