{{- /*
`helm test` runs `nameplate doctor`. The rights exist only while it runs, and none is cluster-wide. Everything has the
pod's name, because `helm test --logs` in Helm 3 looks for a pod by the name of every hook.
*/}}
{{- if and .Values.test.enabled (include "nameplate.createsRbac" .) }}
{{- $metadata := include "nameplate.metadata" (list . "test") | fromYaml }}
{{- $name := $metadata.name }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $_ := set $metadata "annotations" (merge $hook (.Values.commonAnnotations | default dict)) }}
{{- $probe := .Values.test.namespace | default (ternary "kube-public" "default" (eq .Release.Namespace "default")) }}
{{- if has $probe (list .Release.Namespace "kube-system") }}
{{- fail "test.namespace must be one that admission sees: neither kube-system nor the release's own" }}
{{- end }}
{{- $rules := dict .Release.Namespace (list
  (dict "apiGroups" (list "") "resources" (list "configmaps" "events" "pods" "services") "verbs" (list "list"))
  (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list "nameplate-controller") "verbs" (list "get"))) }}
{{- if .Values.webhook.enabled }}
{{- /* For a dry run. A PodTemplate starts nothing, so this is no right to run a pod. */}}
{{- $_ := set $rules $probe (list (dict "apiGroups" (list "") "resources" (list "podtemplates") "verbs" (list "create"))) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
{{- range $namespace, $granted := $rules }}
{{- $placed := set (deepCopy $metadata) "namespace" $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- toYaml $placed | nindent 2 }}
rules:
  {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- toYaml $placed | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- $own := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
  {{- include "nameplate.annotated" (list (include "nameplate.metadata" (list . "test")) $own) | nindent 2 }}
spec:
  restartPolicy: Never
  serviceAccountName: {{ $name }}
  automountServiceAccountToken: true
  enableServiceLinks: false
  {{- range $key := list "nodeSelector" "tolerations" }}
  {{- with get $.Values.controller $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  containers:
    - name: doctor
      image: {{ include "nameplate.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        - doctor
        - --only=pods,webhook,certificate,leader,zones,ledger
        - --probe-namespace={{ $probe }}
      env:
        # It has no business with the node's credentials, and takes the leader's word for a remote zone.
        - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 256Mi}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
