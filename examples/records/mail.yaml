apiVersion: v1
kind: Service
metadata:
  name: smtp
  namespace: mail
  annotations:
    dns.alpha.kubernetes.io/external: smtp.example.com
spec:
  type: LoadBalancer
  selector: {app: smtp}
  ports: [{port: 25}]
---
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: mail
  namespace: mail
spec:
  endpoints:
    - dnsName: example.com
      recordType: MX
      targets: [10 smtp.example.com]
    - dnsName: _dmarc.example.com
      recordType: TXT
      recordTTL: 3600
      targets: ["v=DMARC1; p=reject"]
