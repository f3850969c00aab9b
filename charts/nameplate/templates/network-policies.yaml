{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $name := include "nameplate.parts" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "nameplate.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nameplate.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        {{- if eq $name "webhook" }}
        - {port: {{ $.Values.webhook.port }}, protocol: TCP}
        {{- else }}
        - {port: {{ $.Values.controller.dnsPort }}, protocol: UDP}
        - {port: {{ $.Values.controller.dnsPort }}, protocol: TCP}
        {{- end }}
      {{- with ternary $policy.webhookFrom $policy.dnsFrom (eq $name "webhook") }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - {port: {{ (get $.Values $name).adminPort }}, protocol: TCP}
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
