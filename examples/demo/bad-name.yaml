# Kubernetes alone accepts this pod and ignores the annotation. Nameplate refuses it.
apiVersion: v1
kind: Pod
metadata:
  name: db
  annotations:
    pod.beta.kubernetes.io/hostname: DB_0
    pod.beta.kubernetes.io/subdomain: db
spec:
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, infinity]
