{{- /* The way by which commands ask the leader, through the API server. */ -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "nameplate.metadata" (list . "controller") | nindent 2 }}
spec:
  selector:
    {{- include "nameplate.selector" (list . "controller") | nindent 4 }}
  ports:
    - {name: admin, port: 8080, targetPort: admin, protocol: TCP}
