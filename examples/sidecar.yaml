# Chart values with an external-dns provider sidecar, here inovex's for OpenStack. For Designate itself, designate.yaml
# needs no sidecar. These follow that sidecar's documentation and source, and have never been run with it.
#
#   kubectl -n nameplate-system create secret generic designate --from-file=clouds.yaml
#   helm upgrade --install nameplate charts/nameplate -n nameplate-system --reuse-values -f examples/sidecar.yaml

config:
  zones:
    - name: cluster.local
      builtin: {}
    - name: example.com
      sources: [annotations, ingress]
      view: external
      # The sidecar lists only A, CNAME and TXT records, so it could make an AAAA record but never remove it.
      families: [ipv4]
      externalDnsWebhook: {url: "http://127.0.0.1:8888"}

controller:
  # The sidecar serves its health checks on 8080.
  adminPort: 8081
  sidecars:
    - name: designate
      image: ghcr.io/inovex/external-dns-openstack-webhook:2.1.0
      env:
        # The name of the cloud in clouds.yaml.
        - {name: OS_CLOUD, value: openstack}
      volumeMounts:
        - {name: designate, mountPath: /etc/openstack, readOnly: true}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
  volumes:
    - name: designate
      secret: {secretName: designate}
