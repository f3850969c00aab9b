# The pod on each node is NODE.agent.NAMESPACE.svc.cluster.local, through every rollout.
apiVersion: v1
kind: Service
metadata:
  name: agent
spec:
  clusterIP: None
  selector: {app: agent}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
      annotations:
        nameplate.dev/hostname: "{node}"
        pod.beta.kubernetes.io/subdomain: agent
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [sleep, infinity]
