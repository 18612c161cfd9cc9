rule_files: [../rules/findings.yml, ../rules/health.yml]
group_eval_order: [scrapwatch-findings, scrapwatch-health]
evaluation_interval: 4m

tests:
  - name: a weekend stop with a restart in it raises nothing
    interval: 4m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x449 0x1 1x447}
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x449 stale _ 1x447}
      - {series: 'scrapwatch_start_timestamp_seconds{instance="m1"}', values: 0x449 stale _ 108480x447}
      - {series: 'scrapwatch_kafka_connected{instance="m1"}', values: 1x449 stale _ 0 1x446}
      - {series: 'scrapwatch_kafka_lag_records{instance="m1", topic="parts"}', values: 0x449 stale _ 0x447}
      - {series: 'scrapwatch_rejected_records_total{instance="m1", topic="parts"}', values: 40x449 stale _ 0x447}
      - {series: 'scrapwatch_line_owned{instance="m1", line="coil"}', values: 1x449 stale _ 1x447}
      - {series: 'scrapwatch_records_total{instance="m1", line="coil"}', values: 5000x449 stale _ 5000x447}
      - {series: 'scrapwatch_last_record_age_seconds{instance="m1", line="coil"}', values: 0+240x449 stale _ 108480+240x447}
      - {series: 'scrapwatch_line_silent{instance="m1", line="coil"}', values: 0x449 stale _ 0x447}
      - {series: 'scrapwatch_window_age_seconds{instance="m1", line="coil"}', values: 0+240x449 stale _ 108480+240x447}
      - {series: 'scrapwatch_window_wait_seconds{instance="m1", line="coil"}', values: 0x449 stale _ 0x447}
      - {series: 'scrapwatch_windows_total{instance="m1", line="coil", outcome="finished"}', values: 90x449 stale _ 0x447}
      - {series: 'scrapwatch_quality_trained_timestamp_seconds{instance="m1", line="coil", measure="Ra"}', values: -500000x449 stale _ -500000x447}
      - {series: 'scrapwatch_quality_predicted_timestamp_seconds{instance="m1", line="coil", measure="Ra"}', values: 0x449 stale _ 0x447}
      - {series: 'scrapwatch_quality_unmeasured_parts{instance="m1", line="coil", measure="Ra"}', values: 900x449 stale _ 900x447}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[3d])', eval_time: 60h}
