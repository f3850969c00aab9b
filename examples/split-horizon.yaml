# Chart values for one domain with two sets of answers. Names in dns.alpha.kubernetes.io/internal go to the first zone;
# names in dns.alpha.kubernetes.io/external, and the hosts of public Ingresses, go to the second.
#
# Here both are views of one BIND, which picks the view by the key. Keep each key out of the other's view, or a view
# that matches the cluster's addresses takes both:
#
#   view internal { match-clients { !key external; key internal; 10.0.0.0/8; }; ... };
#   view external { match-clients { key external; any; }; ... };
#
#   kubectl create namespace nameplate-system
#   kubectl -n nameplate-system create secret generic tsig-internal --from-file=key=internal.key
#   kubectl -n nameplate-system create secret generic tsig-external --from-file=key=external.key
#   helm install nameplate charts/nameplate -n nameplate-system -f examples/split-horizon.yaml \
#     --set image.repository=registry.example.com/nameplate
#
# For a private and a public hosted zone, replace each rfc2136 with route53 and its zoneId.

secrets: [tsig-internal, tsig-external]

config:
  owner: prod
  zones:
    - name: cluster.local
      builtin: {}
    - name: example.com
      id: internal
      view: internal
      sources: [annotations]
      rfc2136:
        server: ns1.example.com:53
        keyFile: /etc/nameplate/secrets/tsig-internal/key
    - name: example.com
      id: external
      view: external
      sources: [annotations, ingress]
      ingressClasses: [public]
      rfc2136:
        server: ns1.example.com:53
        keyFile: /etc/nameplate/secrets/tsig-external/key
