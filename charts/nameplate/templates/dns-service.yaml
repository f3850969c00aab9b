{{- $service := .Values.dns.service }}
{{- if $service.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "nameplate.annotated" (list (include "nameplate.metadata" (list . "dns")) $service.annotations) | nindent 2 }}
spec:
  {{- range $key := list "type" "clusterIP" "ipFamilyPolicy" "externalTrafficPolicy" "loadBalancerClass" "loadBalancerSourceRanges" }}
  {{- with get $service $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "nameplate.selector" (list . "controller") | nindent 4 }}
  ports:
    {{- range $name, $protocol := dict "dns" "UDP" "dns-tcp" "TCP" }}
    - name: {{ $name }}
      protocol: {{ $protocol }}
      port: {{ $service.port }}
      targetPort: {{ $name }}
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
    {{- end }}
{{- end }}
