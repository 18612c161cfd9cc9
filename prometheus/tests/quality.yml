rule_files: [../rules/findings.yml]

tests:
  - name: predictions out of tolerance are raised from 3 in 20 until there is none, and only by a predictor with skill
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x9}
      - {series: 'scrapwatch_quality_skill{instance="m1", line="mill", measure="Ra µm"}', values: 1x9}
      - {series: 'scrapwatch_quality_skill{instance="m1", line="mill", measure="Rz"}', values: 0x9}
      - {series: 'scrapwatch_quality_out_of_tolerance_ratio{instance="m1", line="mill", measure="Ra µm"}', values: 0.1 0.15 0.05 0 0.05}
      - {series: 'scrapwatch_quality_out_of_tolerance_ratio{instance="m1", line="mill", measure="Rz"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchQualityOutOfTolerance}
      - eval_time: 2m
        alertname: ScrapwatchQualityOutOfTolerance
        exp_alerts:
          - exp_labels: {severity: warning, line: mill, measure: Ra µm}
            exp_annotations:
              summary: "mill: Ra µm is predicted out of tolerance for 5% of the newest parts."
              link: http://m1:9480/quality?line=mill&measure=Ra+%C2%B5m
              runbook: docs/alerts.md#scrapwatchqualityoutoftolerance
      - {eval_time: 3m, alertname: ScrapwatchQualityOutOfTolerance}
      - {eval_time: 4m, alertname: ScrapwatchQualityOutOfTolerance}

  - name: a predictor is wrong on enough parts, when it lost most of its gain or does clearly worse than the mean
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x9}
      - {series: 'scrapwatch_quality_skill{instance="m1", line="mill", measure="Ra"}', values: 1x9}
      - {series: 'scrapwatch_quality_live_parts{instance="m1", line="mill", measure="Ra"}', values: 5 50x8}
      - {series: 'scrapwatch_quality_error{instance="m1", line="mill", measure="Ra", kind="baseline"}', values: 0.2x9}
      - {series: 'scrapwatch_quality_error{instance="m1", line="mill", measure="Ra", kind="cross_validated"}', values: 0.02 0.02 0.02 0.15 0.15}
      - {series: 'scrapwatch_quality_error{instance="m1", line="mill", measure="Ra", kind="live"}', values: 0.26 0.05 0.26 0.21 0.26}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchPredictorWrong}
      - {eval_time: 1m, alertname: ScrapwatchPredictorWrong}
      - eval_time: 2m
        alertname: ScrapwatchPredictorWrong
        exp_alerts: &wrong
          - exp_labels: {severity: warning, line: mill, measure: Ra}
            exp_annotations:
              summary: "mill: predictions of Ra miss by 0.26 on average, far more than in training."
              link: http://m1:9480/quality?line=mill&measure=Ra
              runbook: docs/alerts.md#scrapwatchpredictorwrong
      - {eval_time: 3m, alertname: ScrapwatchPredictorWrong}
      - {eval_time: 4m, alertname: ScrapwatchPredictorWrong, exp_alerts: *wrong}

  - name: a predictor is stale after a week and 200 parts without a measurement, but not after a holiday
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x9}
      - {series: 'scrapwatch_quality_trained_timestamp_seconds{instance="m1", line="mill", measure="Ra"}', values: 1000000x9}
      - {series: 'scrapwatch_quality_predicted_timestamp_seconds{instance="m1", line="mill", measure="Ra"}', values: 3000000x9}
      - {series: 'scrapwatch_quality_measured_timestamp_seconds{instance="m1", line="mill", measure="Ra"}', values: _ 2900000 2000000 2000000}
      - {series: 'scrapwatch_quality_unmeasured_parts{instance="m1", line="mill", measure="Ra"}', values: 900 900 30 900}
    alert_rule_test:
      - eval_time: 0m
        alertname: ScrapwatchPredictorStale
        exp_alerts: &stale
          - exp_labels: {severity: warning, line: mill, measure: Ra}
            exp_annotations:
              summary: "mill: no measurement has checked the Ra predictor for over a week and 900 parts."
              link: http://m1:9480/quality?line=mill&measure=Ra
              runbook: docs/alerts.md#scrapwatchpredictorstale
      - {eval_time: 1m, alertname: ScrapwatchPredictorStale}
      - {eval_time: 2m, alertname: ScrapwatchPredictorStale}
      - {eval_time: 3m, alertname: ScrapwatchPredictorStale, exp_alerts: *stale}

  - name: a predictor that has stopped fitting is wrong at once, however few parts were measured
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x9}
      - {series: 'scrapwatch_quality_live_parts{instance="m1", line="mill", measure="Ra"}', values: 6x9}
      - {series: 'scrapwatch_quality_error{instance="m1", line="mill", measure="Ra", kind="live"}', values: 0.26x9}
      - {series: 'scrapwatch_quality_stopped_fitting{instance="m1", line="mill", measure="Ra"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchPredictorWrong}
      - {eval_time: 1m, alertname: ScrapwatchPredictorWrong, exp_alerts: *wrong}
      - {eval_time: 2m, alertname: ScrapwatchPredictorWrong}

  - name: a tool runs out from its notice on, through a kind measurement, until it is changed
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x9}
      - {series: 'scrapwatch_tool_notice_parts{instance="m1", line="mill", measure="VB", tool="T7"}', values: 20x9}
      - {series: 'scrapwatch_tool_age_parts{instance="m1", line="mill", measure="VB", tool="T7"}', values: 170 180 185 210 2}
      - {series: 'scrapwatch_tool_parts_left_low{instance="m1", line="mill", measure="VB", tool="T7"}', values: 30 20 31 0 130}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchToolRunningOut}
      - eval_time: 2m
        alertname: ScrapwatchToolRunningOut
        exp_alerts:
          - exp_labels: &tool {severity: warning, line: mill, measure: VB, tool: T7}
            exp_annotations:
              summary: "mill: tool T7 may reach the limit of VB in 31 parts."
              link: http://m1:9480/quality?line=mill&measure=VB
              runbook: docs/alerts.md#scrapwatchtoolrunningout
      - eval_time: 3m
        alertname: ScrapwatchToolRunningOut
        exp_alerts:
          - exp_labels: *tool
            exp_annotations:
              summary: "mill: tool T7 may reach the limit of VB with the next part."
              link: http://m1:9480/quality?line=mill&measure=VB
              runbook: docs/alerts.md#scrapwatchtoolrunningout
      - {eval_time: 4m, alertname: ScrapwatchToolRunningOut}
