apiVersion: v1
kind: Pod
metadata:
  name: &n db
  annotations:
    <<: {pod.beta.kubernetes.io/subdomain: *n}
    pod.beta.kubernetes.io/hostname: DB_0 # é
    nameplate.dev/ttl: 0x3c
    dns.alpha.kubernetes.io/internal: >-
      a.example.com,
      b_c.example.com
spec: {hostNetwork: yes}
