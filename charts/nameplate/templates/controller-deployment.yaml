{{- define "nameplate.controller" -}}
{{- /*
Helm 3 and kubectl apply merge a container's ports by number alone, so a change of the DNS port would lose one of its
two protocols. Under a new name, the container is replaced whole.
*/ -}}
{{- if ne (int .Values.controller.dnsPort) 5353 }}
container: controller-{{ .Values.controller.dnsPort }}
{{- end }}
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
