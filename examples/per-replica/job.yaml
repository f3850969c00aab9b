# Each worker is POD.workers.NAMESPACE.svc.cluster.local while it runs.
apiVersion: v1
kind: Service
metadata:
  name: workers
spec:
  clusterIP: None
  selector: {app: workers}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: workers
spec:
  parallelism: 2
  template:
    metadata:
      labels: {app: workers}
      annotations:
        nameplate.dev/hostname: "{pod}"
        pod.beta.kubernetes.io/subdomain: workers
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [sleep, "3600"]
