rule_files: [../rules/findings.yml]

tests:
  - name: a cause fires once, through acknowledgement, a restart, a fix and a change of its values, and then resolves
    interval: 1m
    input_series:
      # The monitor is away from minute 20 to 49.
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x19 0x29 1x30}
      - {series: 'scrapwatch_info{instance="m1", version="1", url="http://m1:9480"}', values: 1x19 stale}
      - {series: 'scrapwatch_info{instance="m1", version="2", url="http://m1:9480"}', values: _x50 1x30}
      - series: scrapwatch_cause_active{instance="m1", line="coil", code="A", feature="carrier", evidence="strong"}
        values: _x5 1x14 stale _x29 1x19 stale
      - series: scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="coil", code="A", feature="carrier"}
        values: _x5 1772431200x14 stale _x29 1772431200x19 stale
      - series: scrapwatch_cause_info{instance="m1", line="coil", code="A", feature="carrier", bad="17"}
        values: _x5 1x14 stale _x29 1x9 stale
      - series: scrapwatch_cause_info{instance="m1", line="coil", code="A", feature="carrier", bad="17, 3"}
        values: _x60 1x9 stale
      - series: scrapwatch_cause_failure_ratio{instance="m1", line="coil", code="A", feature="carrier"}
        values: _x5 0.078x14 stale _x29 0.078x19 stale
      - series: scrapwatch_cause_scrap_share_ratio{instance="m1", line="coil", code="A", feature="carrier"}
        values: _x5 0.6x14 stale _x29 0.6x19 stale
      - series: scrapwatch_cause_acknowledged{instance="m1", line="coil", code="A", feature="carrier"}
        values: _x5 0x4 1x9 stale _x29 1x19 stale
      - series: scrapwatch_cause_fix_waiting{instance="m1", line="coil", code="A", feature="carrier"}
        values: _x5 0x14 stale _x29 0x4 1x14 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: ScrapwatchRootCause}
      - eval_time: 5m
        alertname: ScrapwatchRootCause
        exp_alerts:
          - exp_labels: &carrier
              {severity: critical, line: coil, code: A, feature: carrier, evidence: strong, opened: "2026-03-02 06:00:00 +0000 UTC"}
            exp_annotations:
              summary: "coil: A failures go with carrier (17)."
              description: 7.8% of these parts fail. They account for about 60% of this code's scrap.
              state: new
              link: http://m1:9480/finding?line=coil&code=A&feature=carrier
              runbook: docs/alerts.md#scrapwatchrootcause
      - eval_time: 45m
        alertname: ScrapwatchRootCause
        exp_alerts:
          - exp_labels: *carrier
            exp_annotations:
              summary: "coil: A failures go with carrier (17)."
              description: 7.8% of these parts fail. They account for about 60% of this code's scrap.
              state: acknowledged
              link: http://m1:9480/finding?line=coil&code=A&feature=carrier
              runbook: docs/alerts.md#scrapwatchrootcause
      - eval_time: 65m
        alertname: ScrapwatchRootCause
        exp_alerts:
          - exp_labels: *carrier
            exp_annotations:
              summary: "coil: A failures go with carrier (17, 3)."
              description: 7.8% of these parts fail. They account for about 60% of this code's scrap.
              state: fix waiting
              link: http://m1:9480/finding?line=coil&code=A&feature=carrier
              runbook: docs/alerts.md#scrapwatchrootcause
      - {eval_time: 65m, alertname: ScrapwatchTimeLinkedCause}
      - {eval_time: 70m, alertname: ScrapwatchRootCause}
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS[2h]))
        eval_time: 80m
        exp_samples: [{labels: '{alertname="ScrapwatchRootCause"}', value: 65}] # minutes 5 to 69, without a gap

  - name: a cause that closed before its monitor went down stays closed
    interval: 1m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x5 0x10}
      - series: scrapwatch_cause_active{instance="m1", line="coil", code="A", feature="carrier", evidence="strong"}
        values: 1x3 stale
      - series: scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="coil", code="A", feature="carrier"}
        values: 1772431200x3 stale
      - series: scrapwatch_cause_info{instance="m1", line="coil", code="A", feature="carrier", bad="17"}
        values: 1x3 stale
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS[1h]))
        eval_time: 15m
        exp_samples: [{value: 4}]

  - name: a time-linked cause is a warning, its names stay text, and two monitors raise it once
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x5}
      - {series: 'scrapwatch_info{instance="m2", url="https://plant.example/m2"}', values: 1x5}
      - series: scrapwatch_cause_active{instance="m1", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#", evidence="time-linked"}
        values: 1x5
      - series: scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#"}
        values: 1772432100x5
      - series: scrapwatch_cause_info{instance="m1", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#", bad="some values"}
        values: 1x5
      - series: scrapwatch_cause_active{instance="m2", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#", evidence="time-linked"}
        values: 1x5
      - series: scrapwatch_cause_opened_timestamp_seconds{instance="m2", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#"}
        values: 1772431200x5
      - series: scrapwatch_cause_info{instance="m2", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#", bad="some values"}
        values: 1x5
      - series: scrapwatch_cause_failure_ratio{instance="m2", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#"}
        values: 0.1x5
      - series: scrapwatch_cause_scrap_share_ratio{instance="m2", line="a&b=1", code="긁힘 \"A\"", feature="<b>{{lot}}\\(+)#"}
        values: 0.5x5
    alert_rule_test:
      - {eval_time: 1m, alertname: ScrapwatchRootCause}
      - eval_time: 1m
        alertname: ScrapwatchTimeLinkedCause
        exp_alerts:
          - exp_labels:
              severity: warning
              line: a&b=1
              code: 긁힘 "A"
              feature: <b>{{lot}}\(+)#
              evidence: time-linked
              opened: "2026-03-02 06:00:00 +0000 UTC"
            exp_annotations:
              summary: >-
                a&b=1: 긁힘 "A" failures come and go with <b>{{lot}}\(+)# (some values).
                Something else that changed at the same times may be the cause.
              description: 10% of these parts fail. They account for about 50% of this code's scrap.
              state: new
              link: https://plant.example/m2/finding?line=a%26b%3D1&code=%EA%B8%81%ED%9E%98+%22A%22&feature=%3Cb%3E%7B%7Blot%7D%7D%5C%28%2B%29%23
              runbook: docs/alerts.md#scrapwatchtimelinkedcause

  - name: series that linger after a restart of Prometheus neither break the rules nor double the alert
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", version="1", url="http://old:9480"}', values: "1"}
      - {series: 'scrapwatch_info{instance="m1", version="2", url="http://new:9480"}', values: _ 1x3}
      - {series: 'scrapwatch_cause_active{instance="m1", line="l", code="A", feature="f", evidence="time-linked"}', values: "1"}
      - {series: 'scrapwatch_cause_active{instance="m1", line="l", code="A", feature="f", evidence="strong"}', values: _ 1x3}
      - {series: 'scrapwatch_cause_info{instance="m1", line="l", code="A", feature="f", bad="some values"}', values: "1"}
      - {series: 'scrapwatch_cause_info{instance="m1", line="l", code="A", feature="f", bad="17"}', values: _ 1x3}
      - {series: 'scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="l", code="A", feature="f"}', values: 9x4}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 2m
        exp_samples: [{labels: '{alertname="ScrapwatchRootCause"}', value: 1}]
      - expr: count by (url) (scrapwatch:url)
        eval_time: 2m
        exp_samples: [{labels: '{url="http://new:9480"}', value: 1}]

  - name: shifts, and a fix that did not hold
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x5}
      - {series: 'scrapwatch_cause_returned{instance="m1", line="coil", code="A", feature="gap"}', values: 0 1 0}
      - {series: 'scrapwatch_cause_shifting{instance="m1", line="coil", code="A", feature="gap"}', values: 0 1 0}
      - {series: 'scrapwatch_rank_shift{instance="m1", line="coil", code="A"}', values: 0 1 0}
      - {series: 'scrapwatch_importance_shift{instance="m1", line="coil", code="A"}', values: 0 1 0}
      - {series: 'scrapwatch_importance_shift{instance="m1", line="coil", code="B"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchImportanceShift}
      - {eval_time: 2m, alertname: ScrapwatchImportanceShift}
      - eval_time: 1m
        alertname: ScrapwatchImportanceShift
        exp_alerts:
          - exp_labels: {severity: info, line: coil, code: A}
            exp_annotations:
              summary: "coil: a feature now matters more, or less, for A than it did."
              link: http://m1:9480/finding?line=coil&code=A
              runbook: docs/alerts.md#scrapwatchimportanceshift
      - {eval_time: 0m, alertname: ScrapwatchCauseReturned}
      - {eval_time: 0m, alertname: ScrapwatchCauseShifting}
      - {eval_time: 0m, alertname: ScrapwatchRankShift}
      - eval_time: 1m
        alertname: ScrapwatchCauseReturned
        exp_alerts:
          - exp_labels: {severity: critical, line: coil, code: A, feature: gap}
            exp_annotations:
              summary: "coil: the fix did not hold. A failures still go with gap."
              link: http://m1:9480/finding?line=coil&code=A&feature=gap
              runbook: docs/alerts.md#scrapwatchcausereturned
      - eval_time: 1m
        alertname: ScrapwatchCauseShifting
        exp_alerts:
          - exp_labels: {severity: warning, line: coil, code: A, feature: gap}
            exp_annotations:
              summary: "coil: gap is moving into the range where parts fail with A."
              link: http://m1:9480/finding?line=coil&code=A&feature=gap
              runbook: docs/alerts.md#scrapwatchcauseshifting
      - eval_time: 1m
        alertname: ScrapwatchRankShift
        exp_alerts:
          - exp_labels: {severity: info, line: coil, code: A}
            exp_annotations:
              summary: "coil: the known causes of A have changed in importance."
              link: http://m1:9480/finding?line=coil&code=A
              runbook: docs/alerts.md#scrapwatchrankshift

  - name: a jump is raised with no cause or a months-old one, but not with a new, just fixed or shifting one
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x60}
      - {series: 'scrapwatch_window_end_timestamp_seconds{instance="m1", line="coil"}', values: 1772431200x60}
      - {series: 'scrapwatch_scrap_jump{instance="m1", line="coil", code="none"}', values: 1x60}
      - {series: 'scrapwatch_scrap_jump{instance="m1", line="coil", code="old"}', values: 1x60}
      - {series: 'scrapwatch_scrap_jump{instance="m1", line="coil", code="fixed"}', values: 1x60}
      - {series: 'scrapwatch_scrap_jump{instance="m1", line="coil", code="shifting"}', values: 1x60}
      - {series: 'scrapwatch_scrap_jump{instance="m1", line="coil", code="usual"}', values: 0x60}
      - {series: 'scrapwatch_scrap_ratio{instance="m1", line="coil", code="none"}', values: 0.05x60}
      - {series: 'scrapwatch_scrap_ratio{instance="m1", line="coil", code="old"}', values: 0.05x60}
      - {series: 'scrapwatch_usual_scrap_ratio{instance="m1", line="coil", code="none"}', values: 0.004x60}
      - {series: 'scrapwatch_usual_scrap_ratio{instance="m1", line="coil", code="old"}', values: 0.004x60}
      - {series: 'scrapwatch_cause_shifting{instance="m1", line="coil", code="shifting", feature="f"}', values: 1x60}
      - {series: 'scrapwatch_cause_active{instance="m1", line="coil", code="old", feature="f", evidence="strong"}', values: 1x60}
      - {series: 'scrapwatch_cause_info{instance="m1", line="coil", code="old", feature="f", bad="high"}', values: 1x60}
      - {series: 'scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="coil", code="old", feature="f"}', values: 1760000000x60}
      - {series: 'scrapwatch_cause_active{instance="m1", line="coil", code="fixed", feature="f", evidence="strong"}', values: _x15 1x5 stale}
      - {series: 'scrapwatch_cause_info{instance="m1", line="coil", code="fixed", feature="f", bad="high"}', values: _x15 1x5 stale}
      - {series: 'scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="coil", code="fixed", feature="f"}', values: _x15 1772430000x5 stale}
    alert_rule_test:
      - {eval_time: 29m, alertname: ScrapwatchScrapJump}
      - eval_time: 60m
        alertname: ScrapwatchScrapJump
        exp_alerts:
          - exp_labels: {severity: warning, line: coil, code: none}
            exp_annotations:
              summary: "coil: none scrap has jumped, and no new cause explains it."
              description: 5% of the newest parts fail. Usually 0.4% do.
              link: http://m1:9480/finding?line=coil&code=none
              runbook: docs/alerts.md#scrapwatchscrapjump
          - exp_labels: {severity: warning, line: coil, code: old}
            exp_annotations:
              summary: "coil: old scrap has jumped, and no new cause explains it."
              description: 5% of the newest parts fail. Usually 0.4% do.
              link: http://m1:9480/finding?line=coil&code=old
              runbook: docs/alerts.md#scrapwatchscrapjump

  - name: silent and frozen stations
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x5}
      - {series: 'scrapwatch_station_silent{instance="m1", line="coil", station="press"}', values: 0 1}
      - {series: 'scrapwatch_station_frozen{instance="m1", line="coil", station="weld"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: ScrapwatchStationSilent}
      - {eval_time: 0m, alertname: ScrapwatchStationFrozen}
      - eval_time: 1m
        alertname: ScrapwatchStationSilent
        exp_alerts:
          - exp_labels: {severity: warning, line: coil, station: press}
            exp_annotations:
              summary: "coil: station press sends nothing while the line runs."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchstationsilent
      - eval_time: 1m
        alertname: ScrapwatchStationFrozen
        exp_alerts:
          - exp_labels: {severity: warning, line: coil, station: weld}
            exp_annotations:
              summary: "coil: station weld sends the same numbers for every part."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchstationfrozen

  - name: a cause's alert names the chain behind it
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", version="1", url="http://m1:9480"}', values: 1x5}
      - {series: 'scrapwatch_cause_active{instance="m1", line="coil", code="A", feature="gap", evidence="strong"}', values: 1x5}
      - {series: 'scrapwatch_cause_opened_timestamp_seconds{instance="m1", line="coil", code="A", feature="gap"}', values: 1772431200x5}
      - {series: 'scrapwatch_cause_info{instance="m1", line="coil", code="A", feature="gap", bad="high"}', values: 1x5}
      - {series: 'scrapwatch_cause_failure_ratio{instance="m1", line="coil", code="A", feature="gap"}', values: 0.2x5}
      - {series: 'scrapwatch_cause_scrap_share_ratio{instance="m1", line="coil", code="A", feature="gap"}', values: 0.6x5}
      - series: scrapwatch_cause_upstream_info{instance="m1", line="coil", code="A", feature="gap", chain="force (high), and that to carrier (9)"}
        values: 1x5
    alert_rule_test:
      - eval_time: 3m
        alertname: ScrapwatchRootCause
        exp_alerts:
          - exp_labels: {severity: critical, line: coil, code: A, feature: gap, evidence: strong, opened: "2026-03-02 06:00:00 +0000 UTC"}
            exp_annotations:
              summary: "coil: A failures go with gap (high)."
              description: >-
                20% of these parts fail. They account for about 60% of this code's scrap.
                It goes back to force (high), and that to carrier (9).
              state: new
              link: http://m1:9480/finding?line=coil&code=A&feature=gap
              runbook: docs/alerts.md#scrapwatchrootcause
