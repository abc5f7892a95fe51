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
        exp_samples: [{ labels: "{}", value: 10 }]
