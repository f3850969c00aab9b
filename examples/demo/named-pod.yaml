# A pod that is db-0.db.NAMESPACE.svc.cluster.local. Its subdomain is the name of a headless Service that selects it.
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  clusterIP: None
  selector: {app: db}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: v1
kind: Pod
metadata:
  name: db
  labels: {app: db}
  annotations:
    pod.beta.kubernetes.io/hostname: db-0
    pod.beta.kubernetes.io/subdomain: db
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, infinity]
