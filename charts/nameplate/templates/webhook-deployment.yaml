{{- define "nameplate.webhook" -}}
args:
  - --listen={{ include "nameplate.address" (list . .Values.webhook.port) }}
  {{- if eq .Values.certs.mode "self-managed" }}
  - --service={{ include "nameplate.name" (list . "webhook") }}
  - --webhook-configuration={{ include "nameplate.webhookConfiguration" . }}
  - --tls-secret={{ include "nameplate.tlsSecret" . }}
  - --tls-lifetime={{ .Values.certs.lifetime }}
  - --ca-lifetime={{ .Values.certs.caLifetime }}
  {{- else }}
  - --tls-dir=/etc/nameplate/tls
volumeMounts:
  - {name: tls, mountPath: /etc/nameplate/tls, readOnly: true}
volumes:
  - name: tls
    secret:
      secretName: {{ include "nameplate.tlsSecret" . | quote }}
  {{- end }}
ports:
  - {name: https, containerPort: {{ .Values.webhook.port }}, protocol: TCP}
{{- end }}

{{- if .Values.webhook.enabled }}
{{ include "nameplate.deployment" (list . "webhook" (include "nameplate.webhook" . | fromYaml)) }}
{{- end }}
