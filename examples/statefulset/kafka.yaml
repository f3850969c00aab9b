# Each replica is kafka-N.kafka.example.com. A web server stands in for the broker, and answers with its pod's name.
apiVersion: v1
kind: Service
metadata:
  name: kafka
  annotations:
    dns.alpha.kubernetes.io/external: kafka.example.com
    nameplate.dev/per-endpoint: "true"
    nameplate.dev/ttl: "10"
spec:
  clusterIP: None
  selector: {app: kafka}
  ports:
    - {name: broker, port: 9092}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
spec:
  serviceName: kafka
  replicas: 2
  selector:
    matchLabels: {app: kafka}
  template:
    metadata:
      labels: {app: kafka}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [sh, -c, "hostname >/tmp/index.html && exec httpd -f -p 9092 -h /tmp"]
          readinessProbe:
            tcpSocket: {port: 9092}
            periodSeconds: 2
