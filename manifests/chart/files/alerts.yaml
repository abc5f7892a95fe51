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
          summary: The settings or policies are bad. The last good ones are in force, but a new pod will not start.
      - alert: UsherAuditRecordsDropped
        expr: sum by (sink) (increase(usher_audit_dropped_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Audit records did not reach the {{ $labels.sink }}.
      - alert: UsherAuditRecordsPending
        expr: max by (sink) (usher_audit_pending_age_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Audit records are waiting in memory for the {{ $labels.sink }}, and may be lost. Run usher doctor.
      - alert: UsherAuditStoreDown
        expr: min(usher_audit_store_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The audit pod cannot use its database. Run usher doctor.
      - alert: UsherAuditRecordsRefused
        expr: sum by (result) (increase(usher_audit_store_records_total{result=~"refused|conflict"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: The audit store did not take some records ({{ $labels.result }}). Read the log of kube-usher-audit-0.
      - alert: UsherAuditRetentionFailing
        expr: max(usher_audit_retention_failing) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Old audit records cannot be removed. Read the log of kube-usher-audit-0.
      - alert: UsherAuditVolumeFilling
        expr: |
          min(usher_audit_volume_available_bytes / usher_audit_volume_size_bytes) < 0.15
          or min(
            usher_audit_volume_available_bytes / usher_audit_volume_size_bytes < 0.6
            and predict_linear(usher_audit_volume_available_bytes[6h], 4 * 86400) < 0
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The audit volume has {{ $value | humanizePercentage }} free. Raise auditStore.sqlite.size, or set auditStore.retention.
      - alert: UsherClockSkew
        expr: max(abs(usher_clock_skew_seconds)) > 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A replica's clock differs from the API server's by {{ $value | humanizeDuration }}, so its records' times are wrong.
      # The second half catches a denial by a replica that had not been scraped yet.
      - alert: UsherDenials
        expr: |
          sum by (rule) (
            increase(usher_findings_total{outcome="denied"}[10m]) > 0
            or (
              usher_findings_total{outcome="denied"} > 0
              unless last_over_time(usher_findings_total{outcome="denied"}[1h] offset 10m)
            )
          )
        labels:
          severity: warning
        annotations:
          summary: The rule {{ $labels.rule }} refused a write. Run usher audit list --outcome denied --dry-runs --since 1h.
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
