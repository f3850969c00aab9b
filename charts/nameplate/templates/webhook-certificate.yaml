{{- if .Values.webhook.enabled }}
{{- $part := list . "webhook" }}
{{- $name := include "nameplate.name" $part }}
{{- $certs := .Values.certs }}
{{- if eq $certs.mode "self-managed" }}
# The webhook fills this in. It is part of the release so that an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  {{- set (include "nameplate.metadata" $part | fromYaml) "name" (include "nameplate.tlsSecret" .) | toYaml | nindent 2 }}
type: Opaque
{{- else if eq $certs.mode "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "nameplate.metadata" $part | nindent 2 }}
spec:
  secretName: {{ include "nameplate.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  duration: {{ $certs.lifetime }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    {{- $certs.issuerRef | default (dict "kind" "Issuer" "name" (include "nameplate.name" (list . "ca"))) | toYaml | nindent 4 }}
{{- if not $certs.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "nameplate.metadata" (list . "ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ include "nameplate.name" (list . "ca") }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "nameplate.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: Nameplate CA
  secretName: {{ include "nameplate.name" (list . "ca") }}
  duration: {{ $certs.caLifetime }}
  # cert-manager injects one CA at a time. With the same key, the renewed CA vouches for what the old one signed.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    kind: Issuer
    name: {{ include "nameplate.name" (list . "self-signed") }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "nameplate.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
{{- end }}
