# The chart puts the release's namespace in place of $namespace. docs/troubleshooting.md has each alert's cure.
groups:
  - name: nameplate-controller
    rules:
      - alert: NameplateNoLeader
        expr: absent(nameplate_leader{namespace="$namespace"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Nameplate controller leads.
          description: Remote zones and conditions do not change, and rollouts with a readiness gate wait.
      - alert: NameplateWatchStale
        expr: max by (namespace, pod, resource) (nameplate_watch_age_seconds{namespace="$namespace"}) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Nameplate controller has lost sight of the cluster.
          description: "{{ $labels.pod }} has heard nothing of {{ $labels.resource }} for {{ $value | humanizeDuration }}."
      - alert: NameplateZoneUnavailable
        expr: min by (namespace, zone) (nameplate_zone_up{namespace="$namespace"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nameplate cannot read or write a zone.
          description: Zone {{ $labels.zone }} keeps its last records. `nameplate doctor` gives the cause.
      - alert: NameplateDeletionsHeld
        expr: max by (namespace, zone) (nameplate_held_deletions{namespace="$namespace"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nameplate holds deletions for approval.
          description: >-
            {{ $value }} names wait for `nameplate approve-deletions {{ $labels.zone }} -n {{ $labels.namespace }}`.
      - alert: NameplateNamesBlocked
        expr: max by (namespace, zone) (nameplate_names{namespace="$namespace", state="blocked"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nameplate cannot publish some names.
          description: "{{ $value }} names of zone {{ $labels.zone }} are someone else's, or refused. `nameplate plan` lists them."
      - alert: NameplateObjectsUnpublished
        expr: |-
          max by (namespace, reason) (
            nameplate_unpublished_objects{namespace="$namespace", reason!~"Pending|NotReady|NoAddress|NotSelected|Unstamped"}
          ) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some objects ask Nameplate for names that are not published.
          description: "{{ $value }} objects have the reason {{ $labels.reason }}. `nameplate names --problems` lists them."
      - alert: NameplatePublishingSlow
        expr: |-
          histogram_quantile(0.9, sum by (namespace, zone, le) (
            rate(nameplate_publish_duration_seconds_bucket{namespace="$namespace"}[10m])
          )) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nameplate's changes are slow to reach a zone.
          description: One change in ten takes {{ $value | humanizeDuration }} or more to reach zone {{ $labels.zone }}.
      - alert: NameplateDnsFailing
        expr: sum by (namespace, pod) (rate(nameplate_dns_queries_total{namespace="$namespace", rcode="SERVFAIL"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Nameplate's built-in DNS server answers SERVFAIL.
          description: "{{ $labels.pod }} gets queries, and has not listed the cluster."
  - name: nameplate-webhook
    rules:
      - alert: NameplateWebhookDown
        expr: absent(nameplate_admission_duration_seconds_count{namespace="$namespace"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Nameplate webhook pod is up.
          description: New and changed annotations are refused or go unchecked, and new pods are not stamped.
      - alert: NameplatePodsUnstamped
        expr: max by (namespace) (nameplate_unstamped_pods{namespace="$namespace"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some pods lack the name that they ask Nameplate for.
          description: "{{ $value }} pods started without the webhook, or were renamed. `nameplate doctor` lists them."
      - alert: NameplateAdmissionSlow
        expr: |-
          histogram_quantile(0.99, sum by (namespace, le) (
            rate(nameplate_admission_duration_seconds_bucket{namespace="$namespace"}[10m])
          )) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nameplate's webhook is slow.
          description: One review in a hundred takes {{ $value | humanizeDuration }} or more.
      - alert: NameplateAdmissionErrors
        expr: sum by (namespace, reason) (rate(nameplate_admission_refusals_total{namespace="$namespace"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nameplate's webhook turns requests away.
          description: Requests get no verdict, for the reason {{ $labels.reason }}.
      - alert: NameplateCertificateExpiring
        expr: |-
          min by (namespace, certificate) (
            nameplate_certificate_expiry_timestamp_seconds{namespace="$namespace"}
          ) - time() < 24 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A certificate of Nameplate's webhook is about to expire.
          description: The {{ $labels.certificate }} certificate has {{ $value | humanizeDuration }} left.
      - alert: NameplateCertificateErrors
        expr: sum by (namespace, pod) (rate(nameplate_certificate_errors_total{namespace="$namespace"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nameplate's webhook cannot load, renew or publish its certificate.
          description: "{{ $labels.pod }} goes on with the certificate that it has. Its log gives the cause."
