# Denials, stamps and records everywhere but in the namespaces that are not ready.
config:
  mode: enforce
  policies:
    - namespaces: [legacy]
      mode: audit
