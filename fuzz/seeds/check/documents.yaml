%YAML 1.1
---
kind: Deployment
metadata: {name: "a\u001b"}
spec: {replicas: !!int "2", template: {metadata: {annotations: {nameplate.dev/hostname: {pod}}}}}
...
---
a: {{ b }}
