{{- /*
Repair tries a pod's replacement by a dry run, and RBAC has no right for that alone. The right to create pods in every
namespace is the right to do anything, so this policy refuses the controller all but dry runs.
*/ -}}
{{- if include "nameplate.repairs" . }}
{{- $part := list . "controller" }}
{{- $account := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "nameplate.serviceAccount" $part) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "nameplate.clusterMetadata" $part | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - expression: request.userInfo.username != '{{ $account }}' || request.dryRun == true
      message: Nameplate's controller may create a pod only as a dry run
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "nameplate.clusterMetadata" $part | nindent 2 }}
spec:
  policyName: {{ include "nameplate.clusterName" $part }}
  validationActions: [Deny]
{{- end }}
