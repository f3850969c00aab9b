{{- define "nameplate.controller" -}}
args:
  - --dns={{ include "nameplate.address" (list . .Values.controller.dnsPort) }}
ports:
  - {name: dns, containerPort: {{ .Values.controller.dnsPort }}, protocol: UDP}
  - {name: dns-tcp, containerPort: {{ .Values.controller.dnsPort }}, protocol: TCP}
{{- /* A Secret's name may have dots, and be too long for a volume's. */}}
volumeMounts:
  {{- range $index, $name := .Values.secrets }}
  - {name: secret-{{ $index }}, mountPath: /etc/nameplate/secrets/{{ $name }}, readOnly: true}
  {{- end }}
volumes:
  {{- range $index, $name := .Values.secrets }}
  - name: secret-{{ $index }}
    secret:
      secretName: {{ quote $name }}
  {{- end }}
{{- end }}

{{- include "nameplate.deployment" (list . "controller" (include "nameplate.controller" . | fromYaml)) }}
