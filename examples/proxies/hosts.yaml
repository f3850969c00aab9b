# Its hosts point at the LoadBalancer Service that selects the same pods.
apiVersion: networking.istio.io/v1
kind: Gateway
metadata:
  name: public
spec:
  selector: {istio: ingressgateway}
  servers:
    - port: {number: 80, name: http, protocol: HTTP}
      hosts: ["*"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: shop
spec:
  gateways: [public]
  hosts: [shop.example.com]
  http:
    - route: [{destination: {host: shop}}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: blog
spec:
  routes:
    - kind: Rule
      match: Host(`blog.example.org`) && PathPrefix(`/`)
      services: [{name: blog, port: 80}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: wiki
spec:
  host: wiki.example.com
  to: {kind: Service, name: wiki}
---
apiVersion: projectcontour.io/v1
kind: HTTPProxy
metadata:
  name: chat
spec:
  virtualhost: {fqdn: chat.example.com}
  routes:
    - services: [{name: chat, port: 80}]
