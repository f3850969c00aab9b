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
{{- if .Values.webhook.enabled }}
  - --await-admission={{ include "nameplate.name" (list . "config") }}
{{- end }}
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
{{- $config := .Values.config | default dict }}
{{- range $zone := append ($config.zones | default list) ($config.zoneDefaults | default dict) }}
{{- $rfc2136 := .rfc2136 | default dict }}
{{- if and $rfc2136 (not (or $rfc2136.keyFile $rfc2136.kerberos)) }}
{{- fail (printf "the rfc2136 of %s needs keyFile, or kerberos" ($zone.name | default "zoneDefaults")) }}
{{- end }}
{{- $settings := merge dict $rfc2136 ($rfc2136.kerberos | default dict) (.designate | default dict) (.cloudflare | default dict) }}
{{- range $key, $path := pick $settings "keyFile" "keytabFile" "passwordFile" "cloudsFile" "tokenFile" }}
{{- $file := $path | default "" | clean }}
{{- $isMounted := $isInjected }}
{{- range $mounts }}
{{- $isMounted = or $isMounted (hasPrefix (print . "/") (print $file "/")) }}
{{- end }}
{{- if and (hasPrefix $folder $file) (not $isMounted) }}
{{- $secret := trimPrefix $folder $file | splitList "/" | first }}
{{- $place := $zone.name | empty | ternary "zoneDefaults" (print "zone " ($zone.id | default $zone.name)) }}
{{- fail (printf "the %s of %s, %s, is in the Secret %q, which `secrets` does not list; add it to `secrets`, or correct the %s" $key $place $file $secret $key) }}
{{- end }}
{{- end }}
{{- end }}

{{- include "nameplate.deployment" (list . "controller" (include "nameplate.controller" . | fromYaml)) }}
