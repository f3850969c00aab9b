# Each team has a domain of its own, and all of them may claim names below apps.example.com.
policies:
  - namespaces: ["team-*"]
    allowedNames: ["{namespace}.example.com", apps.example.com]
    checks: {shared-hostname: deny}
    annotationSchema:
      required: [example.com/owner]
  # Every other namespace may publish nothing.
  - namespaces: ["*"]
    allowedNames: []
zones:
  - name: cluster.local
    builtin: {}
  - name: example.com
    sources: [annotations, ingress]
    builtin: {}
