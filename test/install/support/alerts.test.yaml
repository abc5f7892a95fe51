rule_files:
  - ../../../manifests/chart/files/alerts.yaml
evaluation_interval: 1m
tests:
  - name: a healthy installation with an old failure raises nothing
    interval: 1m
    input_series:
      - { series: 'usher_build_info{version="1"}', values: 1x40 }
      - { series: usher_registered, values: 1x40 }
      - { series: usher_settings_valid, values: 1x40 }
      - { series: 'usher_facts_age_seconds{fact="nodes"}', values: 30x40 }
      - { series: 'usher_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 9000000x40 }
      - { series: 'usher_audit_dropped_total{sink="stdout"}', values: 0x40 }
      - { series: 'usher_audit_pending_records{sink="service"}', values: 40x40 }
      - { series: 'usher_audit_pending_age_seconds{sink="service"}', values: 0.25x40 }
      - { series: usher_audit_store_up, values: 1x40 }
      - { series: usher_audit_retention_failing, values: 0x40 }
      - { series: 'usher_audit_store_records_total{result="duplicate"}', values: 0+1x40 }
      - { series: usher_audit_volume_size_bytes, values: 1000000x40 }
      - { series: usher_audit_volume_available_bytes, values: 400000-1x40 }
      - { series: usher_clock_skew_seconds, values: -1x40 }
      - { series: 'usher_findings_total{rule="taskgroup-spec",outcome="denied"}', values: 2x40 }
      - { series: 'usher_findings_total{rule="nodegroup-status",outcome="denied"}', values: _x27 0x10 }
      - { series: 'usher_findings_total{rule="job-status",outcome="would-deny"}', values: 0+1x40 }
      - { series: 'apiserver_admission_webhook_fail_open_count{name="jobs.mutate.kube-usher.io"}', values: 3x40 }
      - { series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x40 }
      - series: 'apiserver_admission_webhook_rejection_count{name="jobs.mutate.kube-usher.io",error_type="no_error"}'
        values: 0+1x40
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }
  - name: every fault raises its alert, the API server's very first failure too
    interval: 1m
    input_series:
      - { series: usher_registered, values: 0x40 }
      - { series: usher_settings_valid, values: 0x40 }
      - { series: 'usher_facts_age_seconds{fact="nodes"}', values: 0+60x40 }
      - { series: 'usher_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 86400x40 }
      - { series: 'usher_audit_dropped_total{sink="stdout"}', values: 0+1x40 }
      - { series: 'usher_audit_pending_age_seconds{sink="service"}', values: 0+60x40 }
      - { series: usher_audit_store_up, values: 0x40 }
      - { series: usher_audit_retention_failing, values: 1x40 }
      - { series: 'usher_audit_store_records_total{result="refused"}', values: 0+1x40 }
      - { series: usher_audit_volume_size_bytes, values: 1000000x40 }
      - { series: usher_audit_volume_available_bytes, values: 100000x40 }
      - { series: usher_clock_skew_seconds, values: -7200x40 }
      - { series: 'usher_findings_total{rule="taskgroup-spec",outcome="denied"}', values: 0+1x40 }
      - { series: 'usher_findings_total{rule="owner-reference",outcome="error"}', values: 0+1x40 }
      - { series: 'usher_request_duration_seconds_bucket{le="1"}', values: 0x40 }
      - { series: 'usher_request_duration_seconds_bucket{le="2.5"}', values: 0+1x40 }
      - { series: 'usher_request_duration_seconds_bucket{le="+Inf"}', values: 0+1x40 }
      - { series: 'apiserver_admission_webhook_fail_open_count{name="jobs.mutate.kube-usher.io"}', values: _x27 1x10 }
      - series: 'apiserver_admission_webhook_rejection_count{name="taskgroups.mutate.kube-usher.io",error_type="calling_webhook_error"}'
        values: 0+1x40
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{ labels: "{}", value: 17 }]
  - name: a single denial raises the alert, also before a new replica's first scrape
    interval: 1m
    input_series:
      - { series: 'usher_findings_total{rule="taskgroup-spec",outcome="denied"}', values: 0x27 1x20 }
      - { series: 'usher_findings_total{rule="nodegroup-status",outcome="denied"}', values: _x27 1x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="UsherDenials",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: "{}", value: 2 }]
      - { expr: 'ALERTS{alertname="UsherDenials"}', eval_time: 45m, exp_samples: [] }
  - name: a volume that is half free but will be full within days raises the alert
    interval: 1m
    input_series:
      - { series: usher_audit_volume_size_bytes, values: 1000000x40 }
      - { series: usher_audit_volume_available_bytes, values: 500000-200x40 }
    promql_expr_test:
      - expr: count(ALERTS{alertname="UsherAuditVolumeFilling",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: "{}", value: 1 }]
