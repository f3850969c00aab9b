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

{{- /*
A key file below /etc/nameplate/secrets that nothing mounts could never be read. Any other path is not judged: it may be
in the image, or come from an injector, which a pod annotation can also point at this folder.
*/}}
{{- $folder := "/etc/nameplate/secrets/" }}
{{- $mounts := list }}
{{- range .Values.secrets }}
{{- $mounts = append $mounts (print $folder .) }}
{{- end }}
{{- range .Values.controller.volumeMounts }}
{{- $mounts = append $mounts (toString .mountPath | clean) }}
{{- end }}
{{- $isInjected := toJson .Values.controller.podAnnotations | contains (trimSuffix "/" $folder) }}
{{- range (.Values.config | default dict).zones }}
{{- $file := (.rfc2136 | default dict).keyFile | default "" | clean }}
{{- $isMounted := $isInjected }}
{{- range $mounts }}
{{- $isMounted = or $isMounted (hasPrefix (print . "/") (print $file "/")) }}
{{- end }}
{{- if and (hasPrefix $folder $file) (not $isMounted) }}
{{- $secret := trimPrefix $folder $file | splitList "/" | first }}
{{- fail (printf "the keyFile of zone %s, %s, is in the Secret %q, which `secrets` does not list; add it to `secrets`, or correct the keyFile" (.id | default .name) $file $secret) }}
{{- end }}
{{- end }}

{{- include "nameplate.deployment" (list . "controller" (include "nameplate.controller" . | fromYaml)) }}
