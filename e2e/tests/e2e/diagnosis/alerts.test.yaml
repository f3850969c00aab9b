# Unit tests for `promtool test rules`, of the rules as the chart renders them for the namespace `dns`.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: a sound release is silent, whatever one in another namespace does
    interval: 1m
    input_series:
      - {series: 'nameplate_leader{namespace="dns", pod="a"}', values: 1x30 0x1 1x30}
      - {series: 'nameplate_leader{namespace="dns", pod="b"}', values: 0x63}
      - {series: 'nameplate_watch_age_seconds{namespace="dns", pod="a", resource="pods"}', values: 30x63}
      - {series: 'nameplate_zone_up{namespace="dns", zone="corp"}', values: 1x30 0x2 1x30}
      - {series: 'nameplate_zone_up{namespace="other", zone="corp"}', values: 0x63}
      - {series: 'nameplate_held_deletions{namespace="dns", zone="corp"}', values: 0x63}
      - {series: 'nameplate_names{namespace="dns", zone="corp", state="published"}', values: 9x63}
      - {series: 'nameplate_names{namespace="dns", zone="corp", state="blocked"}', values: 0x63}
      - {series: 'nameplate_unpublished_objects{namespace="dns", reason="NoAddress"}', values: 4x63}
      - {series: 'nameplate_unpublished_objects{namespace="dns", reason="NoZone"}', values: 0x20 1x10 0x32}
      - {series: 'nameplate_publish_duration_seconds_bucket{namespace="dns", zone="corp", le="0.64"}', values: 0+5x63}
      - {series: 'nameplate_publish_duration_seconds_bucket{namespace="dns", zone="corp", le="+Inf"}', values: 0+5x63}
      - {series: 'nameplate_dns_queries_total{namespace="dns", pod="a", rcode="NXDOMAIN"}', values: 0+5x63}
      - {series: 'nameplate_dns_queries_total{namespace="dns", pod="a", rcode="SERVFAIL"}', values: 0x20 7x43}
      - {series: 'nameplate_unstamped_pods{namespace="dns", pod="a"}', values: 0x20 3x10 0x32}
      - {series: 'nameplate_admission_duration_seconds_count{namespace="dns"}', values: 0x63}
      - {series: 'nameplate_admission_duration_seconds_bucket{namespace="dns", le="0.8192"}', values: 0x63}
      - {series: 'nameplate_admission_duration_seconds_bucket{namespace="dns", le="+Inf"}', values: 0x63}
      - {series: 'nameplate_admission_refusals_total{namespace="dns", reason="slow"}', values: 0x20 1x43}
      - {series: 'nameplate_certificate_expiry_timestamp_seconds{namespace="dns", certificate="serving"}', values: 201600x63}
      - {series: 'nameplate_certificate_errors_total{namespace="dns", pod="a"}', values: 0x20 1x43}
    promql_expr_test:
      - {expr: 'last_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: each fault fires its alert
    interval: 1m
    input_series:
      - {series: 'nameplate_leader{namespace="dns", pod="a"}', values: 0x60}
      - {series: 'nameplate_leader{namespace="other", pod="a"}', values: 1x60}
      - {series: 'nameplate_watch_age_seconds{namespace="dns", pod="a", resource="pods"}', values: 0+60x60}
      - {series: 'nameplate_zone_up{namespace="dns", zone="corp"}', values: 0x60}
      - {series: 'nameplate_held_deletions{namespace="dns", zone="corp"}', values: 30x60}
      - {series: 'nameplate_names{namespace="dns", zone="corp", state="blocked"}', values: 1x60}
      - {series: 'nameplate_unpublished_objects{namespace="dns", reason="NoZone"}', values: 1x60}
      - {series: 'nameplate_publish_duration_seconds_bucket{namespace="dns", zone="corp", le="40.96"}', values: 0x60}
      - {series: 'nameplate_publish_duration_seconds_bucket{namespace="dns", zone="corp", le="+Inf"}', values: 0+5x60}
      - {series: 'nameplate_dns_queries_total{namespace="dns", pod="a", rcode="SERVFAIL"}', values: 0+5x60}
      - {series: 'nameplate_admission_duration_seconds_bucket{namespace="dns", le="0.8192"}', values: 0x60}
      - {series: 'nameplate_admission_duration_seconds_bucket{namespace="dns", le="+Inf"}', values: 0+5x60}
      - {series: 'nameplate_unstamped_pods{namespace="dns", pod="a"}', values: 3x60}
      - {series: 'nameplate_admission_refusals_total{namespace="dns", reason="busy"}', values: 0+1x60}
      - {series: 'nameplate_certificate_expiry_timestamp_seconds{namespace="dns", certificate="ca"}', values: 7200x60}
      - {series: 'nameplate_certificate_errors_total{namespace="dns", pod="a"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", namespace="dns", team="platform"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="NameplateNoLeader"}', value: 1}
          - {labels: '{alertname="NameplateWatchStale"}', value: 1}
          - {labels: '{alertname="NameplateZoneUnavailable"}', value: 1}
          - {labels: '{alertname="NameplateDeletionsHeld"}', value: 1}
          - {labels: '{alertname="NameplateNamesBlocked"}', value: 1}
          - {labels: '{alertname="NameplateObjectsUnpublished"}', value: 1}
          - {labels: '{alertname="NameplatePublishingSlow"}', value: 1}
          - {labels: '{alertname="NameplateDnsFailing"}', value: 1}
          - {labels: '{alertname="NameplateWebhookDown"}', value: 1}
          - {labels: '{alertname="NameplatePodsUnstamped"}', value: 1}
          - {labels: '{alertname="NameplateAdmissionSlow"}', value: 1}
          - {labels: '{alertname="NameplateAdmissionErrors"}', value: 1}
          - {labels: '{alertname="NameplateCertificateExpiring"}', value: 1}
          - {labels: '{alertname="NameplateCertificateErrors"}', value: 1}
    alert_rule_test:
      - alertname: NameplateDeletionsHeld
        eval_time: 10m
        exp_alerts:
          - exp_labels: {namespace: dns, zone: corp, severity: warning, team: platform}
            exp_annotations:
              runbook_url: https://wiki.example.com/nameplate#nameplatedeletionsheld
              summary: Nameplate holds deletions for approval.
              description: 30 names wait for `nameplate approve-deletions corp -n dns`.
