{{- if .Values.webhook.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "nameplate.metadata" (list . "webhook") | nindent 2 }}
spec:
  selector:
    {{- include "nameplate.selector" (list . "webhook") | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https, protocol: TCP}
{{- end }}
