{{- if .Values.webhook.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "nameplate.admission" (list . "mutate") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "nameplate.admission" (list . "validate") }}
  {{- /* It sees only the dry run by which a new release's controller learns that admission works. */}}
  - name: probe.nameplate.dev
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    {{- include "nameplate.clientConfig" (list . "probe") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchLabels: {nameplate.dev/probe: "true"}
{{- end }}
