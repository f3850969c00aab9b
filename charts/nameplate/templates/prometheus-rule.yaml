{{- $rule := .Values.prometheusRule }}
{{- if $rule.enabled }}
{{- $known := list }}
{{- $groups := list }}
{{- range $group := (.Files.Get "files/alerts.yaml" | replace "$namespace" .Release.Namespace | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $group.rules }}
    {{- $known = append $known .alert }}
    {{- if not (has .alert $rule.disabled) }}
      {{- $labels := merge (deepCopy ($rule.alertLabels | default dict)) .labels (dict "namespace" $.Release.Namespace) }}
      {{- $_ := set .annotations "runbook_url" (printf "%s#%s" ($rule.runbookUrl | default "docs/troubleshooting.md") (lower .alert)) }}
      {{- $rules = append $rules (set . "labels" $labels) }}
    {{- end }}
  {{- end }}
  {{- if and $rules (or $.Values.webhook.enabled (ne $group.name "nameplate-webhook")) }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}
{{- range $rule.disabled }}
  {{- if not (has . $known) }}
    {{- fail (printf "prometheusRule.disabled has %q, which is none of: %s" . (join ", " $known)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $labels := dict "labels" ($rule.labels | default dict) }}
  {{- merge (include "nameplate.metadata" (list . "alerts") | fromYaml) $labels | toYaml | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
