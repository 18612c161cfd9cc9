rule_files: [../rules/findings.yml, ../rules/health.yml]
group_eval_order: [scrapwatch-findings, scrapwatch-health]

tests:
  - name: a monitor is down after ten minutes, and its link is remembered
    interval: 1m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1 0x30}
      - {series: 'up{job="scrapwatch", instance="m2"}', values: 1x31}
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: ScrapwatchDown}
      - {eval_time: 30m, alertname: ScrapwatchMissing}
      - eval_time: 30m
        alertname: ScrapwatchDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1}
            exp_annotations:
              summary: Monitor m1 does not answer, so its lines are not watched.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchdown

  - name: a folder's faults are raised once they last
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x90}
      - {series: 'scrapwatch_folder_reachable{instance="m1", folder="cmm"}', values: 0x10 1x19 0x60}
      - {series: 'scrapwatch_folder_bad_files{instance="m1", folder="cmm"}', values: 1x20 0x9 2x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: ScrapwatchFolderUnreachable}
      - {eval_time: 20m, alertname: ScrapwatchFilesUnreadable}
      - eval_time: 70m
        alertname: ScrapwatchFolderUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1, folder: cmm}
            exp_annotations:
              summary: Monitor m1 cannot read the folder cmm, so it sees no new parts from there.
              link: http://m1:9480/folders
              runbook: docs/alerts.md#scrapwatchfolderunreachable
      - eval_time: 70m
        alertname: ScrapwatchFilesUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, folder: cmm}
            exp_annotations:
              summary: Monitor m1 cannot read 2 of the files in the folder cmm.
              link: http://m1:9480/folders
              runbook: docs/alerts.md#scrapwatchfilesunreadable

  - name: no monitor is configured
    interval: 1m
    input_series: [{series: 'up{job="other"}', values: 1x20}]
    alert_rule_test:
      - eval_time: 15m
        alertname: ScrapwatchMissing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus knows of no monitor, so no line is watched.
              runbook: docs/alerts.md#scrapwatchmissing

  - name: faults that last are raised, and brief ones are not
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x90}
      - {series: 'scrapwatch_kafka_connected{instance="m1"}', values: 0x5 1x24 0x60}
      - {series: 'scrapwatch_storage_healthy{instance="m1"}', values: 0x5 1x24 0x60}
      - {series: 'scrapwatch_disk_free_bytes{instance="m1"}', values: 1.5e9x5 9e9x24 1.5e9x60}
      - {series: 'scrapwatch_window_failing{instance="m1", line="coil"}', values: 1x5 0x24 1x14 0 1x44}
    alert_rule_test:
      - {eval_time: 5m, alertname: ScrapwatchKafkaUnreachable}
      - {eval_time: 5m, alertname: ScrapwatchStorageFailing}
      - {eval_time: 5m, alertname: ScrapwatchDiskLow}
      - {eval_time: 9m, alertname: ScrapwatchWindowsFailing}
      - eval_time: 60m
        alertname: ScrapwatchKafkaUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1}
            exp_annotations:
              summary: Monitor m1 cannot read from Kafka, so it sees no new parts.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchkafkaunreachable
      - eval_time: 60m
        alertname: ScrapwatchStorageFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1}
            exp_annotations:
              summary: Monitor m1 cannot write to its database, so it takes no new parts.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchstoragefailing
      - eval_time: 60m
        alertname: ScrapwatchDiskLow
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1}
            exp_annotations:
              summary: Monitor m1 has 1.5GB of disk left.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchdisklow
      - eval_time: 60m
        alertname: ScrapwatchWindowsFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1, line: coil}
            exp_annotations:
              summary: "coil: the analysis keeps failing, so the findings are out of date."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchwindowsfailing

  - name: a silent line is raised, also through a restart, until it sends; one that stands or catches up is not
    interval: 1m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x19 0x4 1x20}
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x19 stale _x4 1x20}
      - {series: 'scrapwatch_line_silent{instance="m1", line="dead"}', values: 0x4 1x14 stale _x4 1x14 0x5}
      - {series: 'scrapwatch_line_silent{instance="m1", line="standing"}', values: 0x19 stale _x4 0x20}
      - {series: 'scrapwatch_line_silent{instance="m1", line="buffered"}', values: 0x19 stale _x4 1x2 0x17}
    alert_rule_test:
      - {eval_time: 9m, alertname: ScrapwatchLineSilent}
      - &silent
        eval_time: 10m
        alertname: ScrapwatchLineSilent
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1, line: dead}
            exp_annotations:
              summary: "dead: the line should be running, and has stopped sending."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchlinesilent
      - {<<: *silent, eval_time: 23m}
      - {<<: *silent, eval_time: 27m}
      - {eval_time: 41m, alertname: ScrapwatchLineSilent}

  - name: a failing topic is raised, but not for a broker's restart, or when all of Kafka is out of reach
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x40}
      - {series: 'scrapwatch_kafka_connected{instance="m1"}', values: 1x40}
      - {series: 'scrapwatch_kafka_topic_failing{instance="m1", topic="events"}', values: 1x5 0x4 1x30}
      - {series: 'scrapwatch_kafka_connected{instance="m2"}', values: 0x40}
      - {series: 'scrapwatch_kafka_topic_failing{instance="m2", topic="events"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: ScrapwatchTopicFailing}
      - eval_time: 30m
        alertname: ScrapwatchTopicFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, topic: events}
            exp_annotations:
              summary: Monitor m1 cannot use all of the Kafka topic events.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchtopicfailing

  - name: a crash loop is raised, and a few restarts are not
    interval: 5m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x20}
      - {series: 'scrapwatch_start_timestamp_seconds{instance="m1"}', values: 1 2 3 4x5 5+1x10}
    alert_rule_test:
      - {eval_time: 30m, alertname: ScrapwatchRestarting}
      - eval_time: 86m
        alertname: ScrapwatchRestarting
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1}
            exp_annotations:
              summary: Monitor m1 has restarted 5 times in half an hour.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchrestarting

  - name: lag and waiting are raised, unless the monitor is catching up
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x60}
      - {series: 'scrapwatch_kafka_lag_records{instance="m1", topic="growing"}', values: 0+500x60}
      - {series: 'scrapwatch_kafka_lag_records{instance="m1", topic="shrinking"}', values: 500000-10000x50}
      - {series: 'scrapwatch_kafka_lag_records{instance="m1", topic="level"}', values: 300x60}
      - {series: 'scrapwatch_window_wait_seconds{instance="m1", line="stuck"}', values: 0+60x60}
      - {series: 'scrapwatch_window_wait_seconds{instance="m1", line="history"}', values: 0+60x60}
      - {series: 'scrapwatch_windows_total{instance="m1", line="stuck", outcome="finished"}', values: 7x60}
      - {series: 'scrapwatch_windows_total{instance="m1", line="history", outcome="finished"}', values: 0+1x60}
    alert_rule_test:
      - {eval_time: 15m, alertname: ScrapwatchLagging}
      - {eval_time: 30m, alertname: ScrapwatchWindowsLate}
      - eval_time: 40m
        alertname: ScrapwatchLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, topic: growing}
            exp_annotations:
              summary: Monitor m1 is 20000 messages behind on growing, and will not catch up within an hour.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchlagging
      - eval_time: 40m
        alertname: ScrapwatchWindowsLate
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, line: stuck}
            exp_annotations:
              summary: "stuck: new parts have waited 40m 0s to be analysed."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchwindowslate

  - name: a summariser that stays away is raised, and one that restarts is not
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x60}
      - {series: 'scrapwatch_signals_stalled_seconds{instance="m1"}', values: 0+60x5 0x9 0+60x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: ScrapwatchSignalsWaiting}
      - eval_time: 40m
        alertname: ScrapwatchSignalsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1}
            exp_annotations:
              summary: Monitor m1 sees signals that no summariser takes, so their parts get no prediction.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchsignalswaiting

  - name: many wrong dates or retests are raised, and a few are not
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x60}
      - {series: 'scrapwatch_misdated_ratio{instance="m1", line="odd"}', values: 0.25x60}
      - {series: 'scrapwatch_misdated_ratio{instance="m1", line="fine"}', values: 0.002x60}
      - {series: 'scrapwatch_retest_ratio{instance="m1", line="odd"}', values: 0.9x60}
      - {series: 'scrapwatch_retest_ratio{instance="m1", line="fine"}', values: 0.1x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: ScrapwatchMisdated}
      - eval_time: 40m
        alertname: ScrapwatchMisdated
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, line: odd}
            exp_annotations:
              summary: "odd: 25% of the newest records have a wrong time. Set the station's clock."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchmisdated
      - {eval_time: 20m, alertname: ScrapwatchSerialsRepeat}
      - eval_time: 40m
        alertname: ScrapwatchSerialsRepeat
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, line: odd}
            exp_annotations:
              summary: "odd: 90% of the verdicts are retests. Does each part have its own serial?"
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchserialsrepeat

  - name: a run of rejected messages is raised until an hour has none, and a stray one is not
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x200}
      - {series: 'scrapwatch_rejected_records_total{instance="m1", topic="parts"}', values: 0x9 1x59 21x29 22x100}
    alert_rule_test:
      - {eval_time: 60m, alertname: ScrapwatchRejecting}
      - eval_time: 150m
        alertname: ScrapwatchRejecting
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, topic: parts}
            exp_annotations:
              summary: "Monitor m1 is rejecting messages from parts: about 1 in the last hour."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchrejecting
      - {eval_time: 165m, alertname: ScrapwatchRejecting}

  - name: lost records are raised for a day, also after a restart
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x70}
      - {series: 'scrapwatch_kafka_gap_timestamp_seconds{instance="m1", topic="parts", kind="dropped"}', values: -82800x5 stale}
    alert_rule_test:
      - eval_time: 59m
        alertname: ScrapwatchRecordsLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, topic: parts, kind: dropped}
            exp_annotations:
              summary: "Monitor m1 may have missed parts for good: parts lost messages (dropped)."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchrecordslost
      - {eval_time: 61m, alertname: ScrapwatchRecordsLost}

  - name: a destination that keeps failing is noticed, but not one that fails for a few minutes
    interval: 1m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x30}
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x30}
      - {series: 'scrapwatch_notifications_failing{instance="m1", destination="mail"}', values: 1x8 0 1x20}
      - {series: 'scrapwatch_notifications_failing{instance="m1", destination="teams"}', values: 1x5 0x24}
    alert_rule_test:
      - {eval_time: 14m, alertname: ScrapwatchNotificationsFailing}
      - eval_time: 16m
        alertname: ScrapwatchNotificationsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, destination: mail}
            exp_annotations:
              summary: Monitor m1 cannot deliver its notifications to mail.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchnotificationsfailing

  - name: a line with no owner or with two is noticed, but not one whose owner is down
    interval: 1m
    input_series:
      - {series: 'up{job="scrapwatch", instance="m1"}', values: 1x30}
      - {series: 'up{job="scrapwatch", instance="m3"}', values: 1 0x29}
      - {series: 'scrapwatch_info{instance="m1", url="http://plant"}', values: 1x30}
      - {series: 'scrapwatch_info{instance="m2", url="http://plant"}', values: 1x30}
      - {series: 'scrapwatch_line_owned{instance="m1", line="once"}', values: 1x30}
      - {series: 'scrapwatch_line_owned{instance="m2", line="once"}', values: 0x30}
      - {series: 'scrapwatch_line_owned{instance="m1", line="never"}', values: 0x30}
      - {series: 'scrapwatch_line_owned{instance="m2", line="never"}', values: 0x30}
      - {series: 'scrapwatch_line_owned{instance="m1", line="twice"}', values: 1x30}
      - {series: 'scrapwatch_line_owned{instance="m2", line="twice"}', values: 1x30}
      - {series: 'scrapwatch_line_owned{instance="m1", line="down"}', values: 0x30}
      - {series: 'scrapwatch_line_owned{instance="m3", line="down"}', values: 1 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: ScrapwatchLineUnowned}
      - {eval_time: 14m, alertname: ScrapwatchLineOwnedTwice}
      - eval_time: 30m
        alertname: ScrapwatchLineUnowned
        exp_alerts:
          - exp_labels: {severity: warning, line: never}
            exp_annotations:
              summary: "never: parts arrive, but no monitor owns this line."
              link: http://plant/
              runbook: docs/alerts.md#scrapwatchlineunowned
      - eval_time: 30m
        alertname: ScrapwatchLineOwnedTwice
        exp_alerts:
          - exp_labels: {severity: warning, line: twice}
            exp_annotations:
              summary: "twice: several monitors own this line: m1 m2."
              link: http://plant/
              runbook: docs/alerts.md#scrapwatchlineownedtwice
