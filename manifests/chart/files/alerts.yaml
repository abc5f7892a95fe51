groups:
  - name: kube-usher
    rules:
      - alert: UsherDown
        expr: absent(usher_build_info)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No kube-usher replica is serving metrics. Run usher doctor.
      # The API server creates these two series at the first failure, and increase() misses a series' first value.
      - alert: UsherFailingOpen
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]kube-usher[.]io"}[10m]) > 0
            or (
              apiserver_admission_webhook_fail_open_count{name=~".+[.]kube-usher[.]io"}
              unless last_over_time(apiserver_admission_webhook_fail_open_count[1h] offset 10m)
            )
          )
        labels:
          severity: warning
        annotations:
          summary: Writes were admitted without {{ $labels.name }}. Run usher doctor, then usher scan.
      - alert: UsherFailingClosed
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_rejection_count{name=~".+[.]kube-usher[.]io",error_type="calling_webhook_error"}[10m]) > 0
            or (
              apiserver_admission_webhook_rejection_count{name=~".+[.]kube-usher[.]io",error_type="calling_webhook_error"}
              unless last_over_time(apiserver_admission_webhook_rejection_count[1h] offset 10m)
            )
          )
        labels:
          severity: critical
        annotations:
          summary: Writes were refused because {{ $labels.name }} did not answer. Run usher doctor.
      - alert: UsherNotRegistered
        expr: max(usher_registered) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The webhook configurations are missing. Apply the chart again.
      - alert: UsherCertificateExpiring
        expr: min by (certificate) (usher_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.certificate }} certificate expires within 14 days and has not been renewed.
      - alert: UsherFactsStale
        expr: max by (fact) (usher_facts_age_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A replica cannot refresh its view of the {{ $labels.fact }}. Read its log.
      - alert: UsherSettingsInvalid
        expr: min(usher_settings_valid) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The settings file is bad. The last good settings are in force, but a new pod will not start.
      - alert: UsherAuditRecordsDropped
        expr: sum by (sink) (increase(usher_audit_dropped_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Audit records did not reach the {{ $labels.sink }}.
      - alert: UsherRuleErrors
        expr: sum by (rule) (increase(usher_findings_total{outcome="error"}[10m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The rule {{ $labels.rule }} keeps failing. Run usher audit list --outcome error.
      - alert: UsherSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(usher_request_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One answer in a hundred takes over 1 s, and the API server waits only 3 s.
