apiVersion: v1
kind: Service
metadata:
  name: shop
  namespace: team-a
  annotations:
    example.com/owner: checkout
    dns.alpha.kubernetes.io/external: "*.team-a.example.com, shop.apps.example.com"
    nameplate.dev/share-with: team-a-canary
spec:
  type: LoadBalancer
  ports:
    - port: 443
