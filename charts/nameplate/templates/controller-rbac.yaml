{{- define "nameplate.controllerRules" -}}
{{- $sources := include "nameplate.sources" . | splitList " " -}}
ClusterRole:
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  {{- if or (has "annotations" $sources) (has "nodes" $sources) }}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  {{- end }}
  {{- /* An Istio Gateway may take its addresses from an Ingress, by one of external-dns's annotations. */}}
  {{- if or (has "ingress" $sources) (and (has "istio" $sources) .Values.config.externalDnsAnnotations) }}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
  {{- end }}
  {{- range include "nameplate.shapes" . | fromYamlArray }}
  {{- if and .group (has .source $sources) }}
  - {apiGroups: [{{ .group }}], resources: {{ toJson .resources }}, verbs: [list, watch]}
  {{- end }}
  {{- end }}
  {{- if has "dnsendpoints" $sources }}
  - {apiGroups: [externaldns.k8s.io], resources: [dnsendpoints/status], verbs: [patch]}
  {{- end }}
  {{- if or (has "gateway" $sources) (include "nameplate.selectsNamespaces" .) }}
  # The labels by which listeners and policies select namespaces.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- end }}
  # The hostnames-map.
  - {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch, patch]}
  # The condition nameplate.dev/Published.
  - {apiGroups: [""], resources: [pods/status, services/status], verbs: [patch]}
  # A new leader reads which Events have been sent, and a warning that lasts is renewed.
  - {apiGroups: [""], resources: [events], verbs: [create, list, patch]}
  # The top owner of a pod that has a problem, which gets an Event too.
  - {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  {{- if include "nameplate.repairs" . }}
  # A dry run takes the right to create, which the policy in controller-dry-runs.yaml limits to that.
  - {apiGroups: [""], resources: [pods], verbs: [get, create]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  # The default owner comes from this namespace's UID.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
Role:
  # RBAC cannot limit `create` to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nameplate-controller], verbs: [get, update]}
  # The ledger, and the evictions that are under way.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
{{- end }}

{{- include "nameplate.rbac" (list . "controller" (include "nameplate.controllerRules" . | fromYaml)) }}
