# One table of cases, for `nameplate check` alone and for the real API server beside it. The config is config.yaml.
---
# expect: nothing
apiVersion: v1
kind: Pod
metadata:
  name: good
  annotations:
    pod.beta.kubernetes.io/hostname: db-0
    pod.beta.kubernetes.io/subdomain: db
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: v1
kind: Pod
metadata:
  name: by-node
  annotations:
    nameplate.dev/hostname: "edge-{node}"
spec: {nodeName: n1.example.com, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname, deny subdomain
apiVersion: v1
kind: Pod
metadata:
  name: bad
  annotations:
    pod.beta.kubernetes.io/hostname: DB_0
    pod.beta.kubernetes.io/subdomain: db.default
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: v1
kind: Pod
metadata:
  name: empty
  annotations:
    pod.beta.kubernetes.io/hostname: ""
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: v1
kind: Pod
metadata:
  name: unplaced
  annotations:
    nameplate.dev/hostname: "{node}"
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny field-conflict
apiVersion: v1
kind: Pod
metadata:
  name: conflict
  annotations:
    pod.beta.kubernetes.io/hostname: a
spec: {hostname: b, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny fqdn-length
apiVersion: v1
kind: Pod
metadata:
  name: long
  annotations:
    pod.beta.kubernetes.io/hostname: a-hostname-that-is-rather-long
    pod.beta.kubernetes.io/subdomain: and-a-subdomain
spec: {setHostnameAsFQDN: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn no-effect
apiVersion: v1
kind: Pod
metadata:
  name: nameless
  annotations:
    pod.beta.kubernetes.io/subdomain: db
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn no-effect
apiVersion: v1
kind: Pod
metadata:
  name: off-host
  annotations:
    dns.alpha.kubernetes.io/internal: api.example.com
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn no-effect
apiVersion: v1
kind: Pod
metadata:
  name: near-miss
  annotations:
    pod.beta.kubernetes.io/hostname: a
    pod.beta.kubernetes.io/subDomain: db
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: v1
kind: Pod
metadata:
  name: on-host
  annotations:
    dns.alpha.kubernetes.io/internal: "{pod}.example.com, {node}.edge.example.com."
spec: {hostNetwork: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn hostname
apiVersion: v1
kind: Pod
metadata:
  name: audited
  namespace: legacy
  annotations:
    pod.beta.kubernetes.io/hostname: DB_0
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny annotation-schema
apiVersion: v1
kind: Pod
metadata:
  name: unnumbered
  namespace: team-a
  annotations:
    pod.beta.kubernetes.io/hostname: db
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn subdomain
apiVersion: v1
kind: Pod
metadata:
  name: levels
  namespace: team-a
  annotations:
    pod.beta.kubernetes.io/subdomain: DB
    nameplate.dev/ttl: soon
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: v1
kind: Pod
metadata:
  name: merged
  annotations:
    <<: {pod.beta.kubernetes.io/hostname: BAD}
    pod.beta.kubernetes.io/hostname: good
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: v1
kind: Pod
metadata:
  name: merged-last
  annotations:
    pod.beta.kubernetes.io/hostname: good
    <<: {pod.beta.kubernetes.io/hostname: BAD}
spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        nameplate.dev/hostname: "{pod}"
        pod.beta.kubernetes.io/subdomain: web
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web.v2
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        nameplate.dev/hostname: "{pod}"
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny fqdn-length
apiVersion: apps/v1
kind: Deployment
metadata:
  name: a-deployment-with-a-name-of-some-length
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        nameplate.dev/hostname: "a-prefix-{pod}"
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn shared-hostname
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pool
spec:
  replicas: 2
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        pod.beta.kubernetes.io/hostname: worker
        pod.beta.kubernetes.io/subdomain: pool
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny shared-hostname
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pool
  namespace: team-a
spec:
  replicas: 2
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        pod.beta.kubernetes.io/hostname: worker-1
        pod.beta.kubernetes.io/subdomain: pool
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: warn no-effect
apiVersion: apps/v1
kind: Deployment
metadata:
  name: misplaced
  annotations:
    pod.beta.kubernetes.io/hostname: web
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: bad
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        pod.beta.kubernetes.io/hostname: "{pod}"
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny subdomain
apiVersion: v1
kind: ReplicationController
metadata:
  name: bad
spec:
  template:
    metadata:
      labels: {app: a}
      annotations:
        pod.beta.kubernetes.io/subdomain: -db
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: edge
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        nameplate.dev/hostname: "{node}"
        pod.beta.kubernetes.io/subdomain: edge
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny field-conflict
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
      annotations:
        pod.beta.kubernetes.io/subdomain: other
    spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 10
  serviceName: a-service-name-of-exactly-33-byte
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
    spec: {setHostnameAsFQDN: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny fqdn-length
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 11
  serviceName: a-service-name-of-exactly-33-byte
  selector: {matchLabels: {app: a}}
  template:
    metadata:
      labels: {app: a}
    spec: {setHostnameAsFQDN: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny field-conflict
apiVersion: batch/v1
kind: Job
metadata:
  name: indexed
spec:
  completionMode: Indexed
  completions: 3
  template:
    metadata:
      labels: {app: a}
      annotations:
        nameplate.dev/hostname: "{pod}"
    spec: {restartPolicy: Never, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny ttl
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: a}
          annotations:
            nameplate.dev/ttl: 1d
        spec: {restartPolicy: Never, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostname
apiVersion: v1
kind: PodTemplate
metadata:
  name: bad
template:
  metadata:
    labels: {app: a}
    annotations:
      nameplate.dev/hostname: web
  spec: {containers: [{name: main, image: "busybox:stable"}]}
---
# expect: nothing
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    dns.alpha.kubernetes.io/external: " Shop.Example.com., *.shop.example.com,,"
    nameplate.dev/ttl: 5m
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# expect: deny dns-name, deny dns-name
apiVersion: v1
kind: Service
metadata:
  name: typos
  annotations:
    dns.alpha.kubernetes.io/external: pay_api.example.com,ok.example.com,https://example.com
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# expect: deny dns-name
apiVersion: v1
kind: Service
metadata:
  name: sharing
  annotations:
    dns.alpha.kubernetes.io/external: a.example.com
    nameplate.dev/share-with: team-a team-b
spec: {type: NodePort, ports: [{port: 80}]}
---
# expect: warn no-effect
apiVersion: v1
kind: Service
metadata:
  name: inside
  annotations:
    dns.alpha.kubernetes.io/internal: a.example.com
spec: {type: ClusterIP, ports: [{port: 80}]}
---
# expect: warn no-effect
apiVersion: v1
kind: Service
metadata:
  name: elsewhere
  annotations:
    dns.alpha.kubernetes.io/external: shop.example.org
spec: {type: NodePort, ports: [{port: 80}]}
---
# expect: nothing
apiVersion: v1
kind: Service
metadata:
  name: own
  namespace: team-a
  annotations:
    dns.alpha.kubernetes.io/external: "*.team-a.example.com"
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# expect: deny name-allowed, deny name-allowed
apiVersion: v1
kind: Service
metadata:
  name: greedy
  namespace: team-a
  annotations:
    dns.alpha.kubernetes.io/external: "team-b.example.com,*.example.com"
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# expect: deny name-allowed
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: team-a
  annotations:
    nameplate.dev/ttl: "60"
spec: {rules: [{host: team-a.example.com}, {host: shop.example.com}]}
---
# expect: nothing
apiVersion: v1
kind: Endpoints
metadata:
  name: good
  annotations:
    endpoints.beta.kubernetes.io/hostnames-map: '{"192.0.2.1":{"hostname":"a"}}'
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
---
# expect: deny hostnames-map
apiVersion: v1
kind: Endpoints
metadata:
  name: octal
  annotations:
    endpoints.beta.kubernetes.io/hostnames-map: '{"192.0.2.01":{"HostName":"a"}}'
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
---
# expect: warn no-effect
apiVersion: v1
kind: Endpoints
metadata:
  name: named
  annotations:
    endpoints.beta.kubernetes.io/hostnames-map: '{"192.0.2.1":{"HostName":"a"}}'
subsets: [{addresses: [{ip: 192.0.2.1, hostname: b}], ports: [{port: 80}]}]
---
# expect: deny name-allowed
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: plain
  namespace: team-a
spec: {rules: [{host: shop.example.com}, {host: in-no-zone.example.org}]}
---
# expect: deny view
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: private
  annotations:
    nameplate.dev/view: private
spec: {rules: [{host: private.example.com}]}
---
# expect: warn no-effect
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: internal
  annotations:
    nameplate.dev/view: internal
spec: {rules: [{host: internal.example.com}]}
---
# expect: nothing
apiVersion: v1
kind: Service
metadata:
  name: kafka
  annotations:
    dns.alpha.kubernetes.io/external: kafka.example.com
    nameplate.dev/per-endpoint: "true"
    nameplate.dev/addresses: node-external
spec: {clusterIP: None}
---
# expect: deny per-endpoint
apiVersion: v1
kind: Service
metadata:
  name: typo
  annotations:
    dns.alpha.kubernetes.io/external: kafka.example.com
    nameplate.dev/per-endpoint: "yes"
spec: {clusterIP: None}
---
# expect: warn no-effect
apiVersion: v1
kind: Service
metadata:
  name: only-ttl
  annotations:
    nameplate.dev/ttl: "5"
spec: {clusterIP: None}
---
# expect: warn no-effect
apiVersion: v1
kind: Pod
metadata:
  name: on-host
  annotations:
    pod.beta.kubernetes.io/hostname: a
spec: {hostNetwork: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny dns-name
apiVersion: v1
kind: Pod
metadata:
  name: no-ordinal
  annotations:
    dns.alpha.kubernetes.io/external: "b{ordinal}.example.com"
spec: {hostNetwork: true, containers: [{name: main, image: "busybox:stable"}]}
---
# expect: deny hostnames-map
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: slice
  annotations:
    endpoints.beta.kubernetes.io/hostnames-map: '{"192.0.2.1":{"HostName":"A"}}'
addressType: IPv4
endpoints: [{addresses: [192.0.2.1]}]
---
# expect: warn no-effect
apiVersion: v1
kind: Endpoints
metadata:
  name: lacking
  annotations:
    endpoints.beta.kubernetes.io/hostnames-map: '{"192.0.2.2":{"HostName":"a"}}'
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
---
# expect: deny priority
apiVersion: v1
kind: Service
metadata:
  name: ranked
  annotations:
    dns.alpha.kubernetes.io/external: ranked.example.com
    nameplate.dev/priority: high
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# expect: deny needs-endpoints
apiVersion: v1
kind: Service
metadata:
  name: needy
  annotations:
    dns.alpha.kubernetes.io/external: needy.example.com
    nameplate.dev/needs-endpoints: always
spec: {type: LoadBalancer, ports: [{port: 80}]}
