# Two versions of a shop ask for one name. Blue answers, and green stands by.
apiVersion: v1
kind: Service
metadata:
  name: blue
  annotations:
    dns.alpha.kubernetes.io/external: shop.example.com
    nameplate.dev/needs-endpoints: "true"
spec:
  type: LoadBalancer
  selector: {app: blue}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blue
spec:
  selector:
    matchLabels: {app: blue}
  template:
    metadata:
      labels: {app: blue}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [httpd, -f, -p, "8080"]
---
apiVersion: v1
kind: Service
metadata:
  name: green
  annotations:
    dns.alpha.kubernetes.io/external: shop.example.com
    nameplate.dev/needs-endpoints: "true"
    nameplate.dev/priority: "-1"
spec:
  type: LoadBalancer
  selector: {app: green}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: green
spec:
  selector:
    matchLabels: {app: green}
  template:
    metadata:
      labels: {app: green}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [httpd, -f, -p, "8080"]
