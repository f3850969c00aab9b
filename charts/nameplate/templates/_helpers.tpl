{{/* Names and labels. A template that is about one part takes (list $ "webhook") or (list $ "controller"). */}}

{{/* Short enough for the longest suffix to fit a DNS label. */}}
{{- define "nameplate.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-nameplate" .Release.Name) (contains "nameplate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 48 | trimSuffix "-" -}}
{{- end }}

{{- define "nameplate.name" -}}
{{ include "nameplate.fullname" (first .) }}-{{ last . }}
{{- end }}

{{/* Cluster-wide objects carry the namespace, so that releases in two namespaces do not collide. */}}
{{- define "nameplate.clusterName" -}}
{{ include "nameplate.name" . }}.{{ (first .).Release.Namespace }}
{{- end }}

{{- define "nameplate.webhookConfiguration" -}}
{{ include "nameplate.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "nameplate.serviceAccount" -}}
{{ (get (first .).Values (last .)).serviceAccount.name | default (include "nameplate.name" .) }}
{{- end }}

{{/* Each mode has a Secret of its own, so that a change of mode never finds another's contents. */}}
{{- define "nameplate.tlsSecret" -}}
{{- if eq .Values.certs.mode "secret" -}}
{{ required "certs.mode is \"secret\", so certs.secretName must name a Secret with tls.crt and tls.key" .Values.certs.secretName }}
{{- else -}}
{{ include "nameplate.name" (list . "webhook") }}-{{ ternary "tls" "cert" (eq .Values.certs.mode "self-managed") }}
{{- end -}}
{{- end }}

{{/* The command line finds a release by these, so the name label is fixed. */}}
{{- define "nameplate.selector" -}}
app.kubernetes.io/name: nameplate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "nameplate.labels" -}}
{{- $ := first . -}}
{{- $labels := dict
  "app.kubernetes.io/version" $.Chart.AppVersion
  "app.kubernetes.io/managed-by" $.Release.Service
  "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_") -}}
{{ merge (include "nameplate.selector" . | fromYaml) $labels ($.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* The metadata of an object that is named after its part. */}}
{{- define "nameplate.metadata" -}}
name: {{ include "nameplate.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "nameplate.labels" . | nindent 2 }}
{{- with (first .).Values.commonAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The same, for a cluster-wide object. */}}
{{- define "nameplate.clusterMetadata" -}}
{{ set (omit (include "nameplate.metadata" . | fromYaml) "namespace") "name" (include "nameplate.clusterName" .) | toYaml }}
{{- end }}

{{/* Takes (list METADATA ANNOTATIONS), the first as text, and gives the metadata with those annotations too. */}}
{{- define "nameplate.annotated" -}}
{{- $metadata := first . | fromYaml -}}
{{- with last . }}{{ $_ := set $metadata "annotations" (merge (deepCopy .) ($metadata.annotations | default dict)) }}{{ end -}}
{{ toYaml $metadata }}
{{- end }}

{{/* Not empty if the chart makes the roles and their bindings. Values that are reused from release 0.1 lack the key. */}}
{{- define "nameplate.createsRbac" -}}
{{ if ne (toString (.Values.rbac | default dict).create) "false" }}true{{ end }}
{{- end }}

{{/*
A pod carries its config in an annotation, so that its replacement has the same one, whatever has been applied since.
For a config that is too large for that, this is the name of a ConfigMap of its own. Otherwise it is empty.
*/}}
{{- define "nameplate.largeConfig" -}}
{{- $text := toYaml (.Values.config | default dict) -}}
{{- if gt (len $text) 100000 }}{{ include "nameplate.name" (list . "config") }}-{{ sha256sum $text | trunc 10 }}{{ end -}}
{{- end }}

{{/* The parts that are installed, separated by spaces. */}}
{{- define "nameplate.parts" -}}
controller{{ if .Values.webhook.enabled }} webhook{{ end }}
{{- end }}

{{/* The sources that some zone has, separated by spaces. A zone that lists none gets a default. */}}
{{- define "nameplate.sources" -}}
{{- $config := .Values.config | default dict -}}
{{- $clusterDomain := $config.clusterDomain | default "cluster.local" | lower | trimSuffix "." -}}
{{- $sources := ternary (list) (list "headless") (kindIs "slice" $config.zones) -}}
{{- range $config.zones -}}
  {{- if kindIs "slice" .sources -}}
    {{- $sources = concat $sources .sources -}}
  {{- else if kindIs "slice" ($config.zoneDefaults | default dict).sources -}}
    {{- $sources = concat $sources $config.zoneDefaults.sources -}}
  {{- else -}}
    {{- $sources = append $sources (ternary "headless" "annotations" (eq $clusterDomain (.name | lower | trimSuffix "."))) -}}
  {{- end -}}
{{- end -}}
{{ $sources | uniq | join " " }}
{{- end }}

{{/* Not empty if a policy selects namespaces by their labels. */}}
{{- define "nameplate.selectsNamespaces" -}}
{{ range (.Values.config | default dict).policies }}{{ if kindIs "string" .namespaceSelector }}true{{ end }}{{ end }}
{{- end }}

{{/* Not empty if the controller is to evict unstamped pods. */}}
{{- define "nameplate.repairs" -}}
{{ if ((.Values.config | default dict).repair | default dict).unstampedPods }}true{{ end }}
{{- end }}

{{- define "nameplate.image" -}}
{{- $image := .Values.image -}}
{{- /* A tag of digits alone reaches the template as a number. */ -}}
{{- $tag := ternary $image.tag (int64 $image.tag) (kindIs "string" $image.tag) | default .Chart.AppVersion -}}
{{- $repository := $image.repository -}}
{{- with (.Values.global | default dict).imageRegistry -}}
  {{- /* As for Docker, the first part is a registry only if it looks like a host. */ -}}
  {{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "") -}}
{{- end -}}
{{ $repository }}:{{ $tag }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}
