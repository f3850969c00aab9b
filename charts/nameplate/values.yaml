# Nameplate's config, exactly as a config file has it. Changing it restarts the pods.
config: {}

# For a parent chart, whose `condition` may name this. The chart itself does not read it.
enabled: true

global:
  # A registry that takes the place of the one in `image.repository`.
  imageRegistry: ""

image:
  # Where you pushed the image. None is published.
  repository: nameplate
  # The image's tag. Empty is the chart's `appVersion`.
  tag: ""
  # A digest (`sha256:…`), which then decides instead of the tag.
  digest: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
  # Names of the Secrets to pull it with.
  pullSecrets: []

# Names of Secrets in the release's namespace, each mounted in the controller at `/etc/nameplate/secrets/NAME/`.
secrets: []

# The start of every object's name. Empty is the release's name, with `-nameplate` added unless it has that word.
fullnameOverride: ""
# More labels for every object.
commonLabels: {}
# More annotations for every object, and for the pods.
commonAnnotations: {}
# More objects to install, each as a map or as text. They may use Helm's templates.
extraObjects: []
# The address that the pods listen on. Use `::` in an IPv6 or dual-stack cluster.
bindAddress: 0.0.0.0

# The pods' security context. On OpenShift, set the three IDs to `null`.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# The security context of Nameplate's containers.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

rbac:
  # Whether to make the roles and their bindings. Without them there is no `helm test` either.
  create: true

viewer:
  # Whether someone with `view` in a namespace can ask the controller about its names.
  enabled: true
  # The groups that may reach the controller to ask. Empty is everyone who is logged in.
  groups: []

crds:
  # Whether to install the CRD of external-dns's DNSEndpoint, for a cluster that lacks it. An uninstall leaves it there.
  dnsEndpoint: false

log:
  # The least important events to log.
  level: info
  # How each line is written.
  format: text

certs:
  # Who makes the webhook's certificate: the webhook itself, cert-manager, or you.
  mode: self-managed
  # How long a serving certificate is valid, unless the mode is `secret`. It is renewed after two thirds.
  lifetime: 168h
  # How long a CA is valid, unless the mode is `secret`. It is renewed after two thirds.
  caLifetime: 8760h
  # For `cert-manager`: an issuer of yours, which must fill in `ca.crt`. Empty makes a CA for this release.
  issuerRef: {}
  # For `secret`: the Secret with `tls.crt` and `tls.key`.
  secretName: ""
  # For `secret`: the CA's certificate, in PEM.
  caBundle: ""

webhook:
  # Whether to install admission. Without it nothing is refused or stamped, and the controller still enforces the rules.
  enabled: true
  # How many pods serve admission.
  replicas: 2
  # The pods' HTTPS port. The control plane of a private GKE cluster reaches only 443 and 10250.
  port: 9443
  # What happens to a person's new or changed annotations while no webhook pod answers.
  failurePolicy: Fail
  # The same for annotated pods that a controller makes. `Fail` can leave a StatefulSet with no pod.
  ownedPodFailurePolicy: Ignore
  # How long the API server waits for an answer.
  timeoutSeconds: 5
  # How long a stopping pod still accepts connections, while its Service stops routing to it. At most `10s`.
  shutdownDelay: 5s
  # The kinds and operations that admission may see. Remove what it should not. The rule for a CRD counts only where a
  # zone lists its source.
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods, podtemplates, replicationcontrollers, services, endpoints]
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments, replicasets, statefulsets, daemonsets]
    - apiGroups: [batch]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [jobs, cronjobs]
    - apiGroups: [networking.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [ingresses]
    - apiGroups: [discovery.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [endpointslices]
    - apiGroups: [gateway.networking.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes]
    - apiGroups: [externaldns.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [dnsendpoints]
    - apiGroups: [networking.istio.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [gateways, virtualservices]
    - apiGroups: [traefik.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [ingressroutes, ingressroutetcps, ingressrouteudps]
    - apiGroups: [route.openshift.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [routes]
    - apiGroups: [projectcontour.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [httpproxies]
  # The namespaces that admission sees. `kube-system` and the release's own are always left out.
  namespaceSelector: {}
  # The objects that admission sees, by their labels.
  objectSelector: {}
  # The pods that admission sees, by their labels. Any other costs the API server next to nothing, and is not stamped.
  podSelector: {}
  # More conditions in CEL, all of which a request must meet to be sent.
  matchConditions: []
  # More annotations for the two webhook configurations.
  configurationAnnotations: {}
  # Port of `/livez`, `/readyz` and `/metrics`.
  adminPort: 8080
  # Whether to use the node's network, for a control plane that cannot reach pods.
  hostNetwork: false
  # The pods' DNS policy. Empty is Kubernetes' default.
  dnsPolicy: ""
  # The pods' DNS settings.
  dnsConfig: {}
  # The Deployment's strategy. Empty starts a new pod before it stops an old one, or with `hostNetwork` the reverse.
  strategy: {}
  # The container's resources.
  resources:
    requests: {cpu: 10m, memory: 24Mi}
    limits: {memory: 256Mi}
  # More environment variables, as in a pod.
  env: []
  # More containers, as in a pod.
  sidecars: []
  # Containers that run first, as in a pod.
  initContainers: []
  # More volumes, as in a pod.
  volumes: []
  # More mounts for Nameplate's container.
  volumeMounts: []
  # More labels for the pods.
  podLabels: {}
  # More annotations for the pods.
  podAnnotations: {}
  # The pods' node selector.
  nodeSelector: {}
  # The pods' tolerations.
  tolerations: []
  # The pods' affinity.
  affinity: {}
  # How the pods are spread. Empty prefers different nodes and zones.
  topologySpreadConstraints: []
  # The pods' priority class.
  priorityClassName: ""
  serviceAccount:
    # The name of an existing service account to use. Empty makes one.
    name: ""
    # Annotations of the service account that the chart makes.
    annotations: {}
  podDisruptionBudget:
    # Whether to limit evictions.
    enabled: true
    # How many pods may be evicted at once.
    maxUnavailable: 1

controller:
  # How many pods run. All answer DNS queries, and one of them writes.
  replicas: 2
  # The pods' DNS port, for UDP and TCP.
  dnsPort: 5353
  # How long a stopping pod still answers queries, while its Service stops routing to it. At most `10s`.
  shutdownDelay: 5s
  # Port of `/livez`, `/readyz` and `/metrics`.
  adminPort: 8080
  # Whether to use the node's network, so as to run before the pod network does. Each replica needs a node.
  hostNetwork: false
  # The pods' DNS policy. Empty is Kubernetes' default.
  dnsPolicy: ""
  # The pods' DNS settings.
  dnsConfig: {}
  # The Deployment's strategy. Empty starts a new pod before it stops an old one, or with `hostNetwork` the reverse.
  strategy: {}
  # The container's resources.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  # More environment variables, as in a pod.
  env: []
  # More containers, as in a pod.
  sidecars: []
  # Containers that run first, as in a pod.
  initContainers: []
  # More volumes, as in a pod.
  volumes: []
  # More mounts for Nameplate's container.
  volumeMounts: []
  # More labels for the pods.
  podLabels: {}
  # More annotations for the pods.
  podAnnotations: {}
  # The pods' node selector.
  nodeSelector: {}
  # The pods' tolerations.
  tolerations: []
  # The pods' affinity.
  affinity: {}
  # How the pods are spread. Empty prefers different nodes and zones.
  topologySpreadConstraints: []
  # The pods' priority class.
  priorityClassName: ""
  serviceAccount:
    # The name of an existing service account to use. Empty makes one.
    name: ""
    # Annotations of the service account that the chart makes, such as `eks.amazonaws.com/role-arn`.
    annotations: {}
  podDisruptionBudget:
    # Whether to limit evictions.
    enabled: true
    # How many pods may be evicted at once.
    maxUnavailable: 1

dns:
  service:
    # Whether the built-in DNS server gets a Service.
    enabled: true
    # The Service's type.
    type: ClusterIP
    # Its port, for UDP and TCP.
    port: 53
    # A fixed cluster IP, for a resolver that forwards to it.
    clusterIP: ""
    # A fixed node port, for the types that have one. 0 lets Kubernetes choose.
    nodePort: 0
    # Its IP family policy. Empty is Kubernetes' default.
    ipFamilyPolicy: ""
    # Its external traffic policy, for the types that have one.
    externalTrafficPolicy: ""
    # The load balancer's class.
    loadBalancerClass: ""
    # The networks that the load balancer lets in.
    loadBalancerSourceRanges: []
    # Its annotations.
    annotations: {}

serviceMonitor:
  # Whether to have the Prometheus Operator scrape both parts.
  enabled: false
  # More labels, by which your Prometheus selects it.
  labels: {}
  # How often to scrape. Empty is Prometheus' default.
  interval: ""
  # Changes to each target's labels, as in a ServiceMonitor. The alerts need `namespace` and `pod`.
  relabelings: []
  # Changes to each sample's labels, as in a ServiceMonitor.
  metricRelabelings: []

prometheusRule:
  # Whether to give the Prometheus Operator the alerts. They need both parts scraped, as by `serviceMonitor`.
  enabled: false
  # More labels, by which your Prometheus selects it.
  labels: {}
  # More labels for every alert, such as the team to route it to.
  alertLabels: {}
  # Where your people find docs/troubleshooting.md. Each alert's `runbook_url` is this, with the alert's anchor.
  runbookUrl: docs/troubleshooting.md
  # Names of alerts to leave out.
  disabled: []

grafanaDashboard:
  # Whether to put the dashboard in a ConfigMap, for the sidecar of Grafana's chart.
  enabled: false
  # The labels by which that sidecar finds it.
  labels: {grafana_dashboard: "1"}
  # Its annotations, such as the one that names a folder.
  annotations: {}

test:
  # Whether the chart has the hooks that `helm test` runs.
  enabled: true
  # A namespace that admission sees, for the test's dry run. Empty is `default`, or `kube-public` for a release there.
  namespace: ""

networkPolicy:
  # Whether to close the pods to all but the ports and peers below. Outgoing traffic is not limited.
  enabled: false
  # Peers that may call the webhook, which must include the API servers. Empty is anyone.
  webhookFrom: []
  # Peers that may query the built-in DNS server. Empty is anyone.
  dnsFrom: []
  # Peers that may reach the admin port: for metrics, and the API servers for `names` and `history`. Empty is anyone.
  metricsFrom: []
