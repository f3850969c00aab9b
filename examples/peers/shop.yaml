# Both clusters get this Service, in a namespace of the same name.
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    dns.alpha.kubernetes.io/external: shop.example.com
spec:
  type: LoadBalancer
  selector: {app: shop}
  ports:
    - {port: 80}
