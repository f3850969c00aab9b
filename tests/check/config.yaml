# The config for cases.yaml.
policies:
  - namespaces: [legacy]
    mode: audit
  - namespaces: [team-a]
    allowedNames: ["{namespace}.example.com"]
    checks: {shared-hostname: deny, subdomain: warn, ttl: ignore}
    annotationSchema: {properties: {pod.beta.kubernetes.io/hostname: {pattern: "^[a-z]+-[0-9]+$"}}}
zones:
  - {name: cluster.local, builtin: {}}
  - {name: example.com, sources: [annotations, ingress], builtin: {}}
