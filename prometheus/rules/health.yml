# Whether the monitors can be believed.
# `scrapwatch:held` and `scrapwatch:url` are recorded in findings.yml.
groups:
  - name: scrapwatch-health
    rules:
      - alert: ScrapwatchDown
        expr: up{job="scrapwatch"} == 0
        for: 10m
        labels: &critical {severity: critical, job: "", metric: ""}
        annotations:
          summary: "Monitor {{ $labels.instance }} does not answer, so its lines are not watched."
          link: &overview_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}/{{ end }}
          runbook: docs/alerts.md#scrapwatchdown

      - alert: ScrapwatchMissing
        expr: absent(up{job="scrapwatch"})
        for: 10m
        labels: *critical
        annotations:
          summary: Prometheus knows of no monitor, so no line is watched.
          runbook: docs/alerts.md#scrapwatchmissing

      # A monitor that crashes every few minutes is never down for ten.
      - alert: ScrapwatchRestarting
        expr: changes(scrapwatch_start_timestamp_seconds[30m]) >= 5
        for: 10m
        labels: *critical
        annotations:
          summary: "Monitor {{ $labels.instance }} has restarted {{ $value }} times in half an hour."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchrestarting

      - alert: ScrapwatchKafkaUnreachable
        expr: scrapwatch:held{metric="kafka_connected"} == 0
        for: 15m # a monitor that is down says so first
        labels: *critical
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot read from Kafka, so it sees no new parts."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchkafkaunreachable

      - alert: ScrapwatchTopicFailing
        expr: |
          scrapwatch:held{metric="kafka_topic_failing"} == 1
          unless on (instance) scrapwatch:held{metric="kafka_connected"} == 0
        for: 15m # longer than a broker's restart
        labels: &warning {severity: warning, job: "", metric: ""}
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot use all of the Kafka topic {{ $labels.topic }}."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchtopicfailing

      - alert: ScrapwatchFolderUnreachable
        expr: scrapwatch:held{metric="folder_reachable"} == 0
        for: 15m # longer than a file server's restart
        labels: *critical
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot read the folder {{ $labels.folder }}, so it sees no new parts from there."
          link: &folders_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}/folders{{ end }}
          runbook: docs/alerts.md#scrapwatchfolderunreachable

      - alert: ScrapwatchFilesUnreadable
        expr: scrapwatch:held{metric="folder_bad_files"} > 0
        for: 30m # a file may be locked for a while
        labels: *warning
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot read {{ $value }} of the files in the folder {{ $labels.folder }}."
          link: *folders_link
          runbook: docs/alerts.md#scrapwatchfilesunreadable

      - alert: ScrapwatchMqttUnreachable
        expr: scrapwatch:held{metric="mqtt_connected"} == 0
        for: 15m
        labels: *critical
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot read from MQTT, so it sees no new parts from there."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchmqttunreachable

      - alert: ScrapwatchMqttTopicFailing
        expr: |
          scrapwatch:held{metric="mqtt_topic_failing"} == 1
          unless on (instance) scrapwatch:held{metric="mqtt_connected"} == 0
        for: 15m
        labels: *warning
        annotations:
          summary: "Monitor {{ $labels.instance }} does not get all messages of the MQTT topic {{ $labels.topic }}."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchmqtttopicfailing

      - alert: ScrapwatchMqttMessagesLost
        expr: time() - max_over_time(scrapwatch_mqtt_gap_timestamp_seconds[1d]) < 86400
        labels: *warning
        annotations:
          summary: >-
            Monitor {{ $labels.instance }} may have missed parts for good: the MQTT broker
            {{ if eq $labels.kind "session" }}lost its session{{ else }}dropped messages{{ end }}.
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchmqttmessageslost

      # The monitor knows each line's hours. The wait lets a gateway catch up after the monitor itself was down.
      - alert: ScrapwatchLineSilent
        expr: scrapwatch:held{metric="line_silent"} == 1
        for: 5m
        labels: *critical
        annotations:
          summary: "{{ $labels.line }}: the line should be running, and has stopped sending."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchlinesilent

      - alert: ScrapwatchStorageFailing
        expr: scrapwatch:held{metric="storage_healthy"} == 0
        for: 10m
        labels: *critical
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot write to its database, so it takes no new parts."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchstoragefailing

      # An average, since a line whose retraining fails is well for a moment at each try.
      - alert: ScrapwatchWindowsFailing
        expr: avg_over_time(scrapwatch:held{metric="window_failing"}[10m]) > 0.5
        for: 20m
        labels: *critical
        annotations:
          summary: "{{ $labels.line }}: the analysis keeps failing, so the findings are out of date."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchwindowsfailing

      # Windows that finish while one is due are a line catching up on its history.
      - alert: ScrapwatchWindowsLate
        expr: |
          scrapwatch:held{metric="window_wait_seconds"} > 1800
          unless on (instance, line) increase(scrapwatch_windows_total[30m]) > 0
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: new parts have waited {{ humanizeDuration $value }} to be analysed."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchwindowslate

      # A backlog that will be gone within the hour, as after a restart, needs nobody.
      - alert: ScrapwatchLagging
        expr: |
          scrapwatch:held{metric="kafka_lag_records"} > 1000
          unless on (instance, topic) predict_linear(scrapwatch_kafka_lag_records[10m], 3600) < 1000
        for: 15m
        labels: *warning
        annotations:
          summary: >-
            Monitor {{ $labels.instance }} is {{ printf "%.0f" $value }} messages behind on {{ $labels.topic }},
            and will not catch up within an hour.
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchlagging

      - alert: ScrapwatchSignalsWaiting
        expr: scrapwatch_signals_stalled_seconds > 900
        labels: *warning
        annotations:
          summary: "Monitor {{ $labels.instance }} sees signals that no summariser takes, so their parts get no prediction."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchsignalswaiting

      - alert: ScrapwatchMisdated
        expr: scrapwatch:held{metric="misdated_ratio"} > 0.05
        for: 30m
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: {{ humanizePercentage $value }} of the newest records have a wrong time. Set the station's clock."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchmisdated

      - alert: ScrapwatchSerialsRepeat
        expr: scrapwatch:held{metric="retest_ratio"} > 0.5
        for: 30m
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: {{ humanizePercentage $value }} of the verdicts are retests. Does each part have its own serial?"
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchserialsrepeat

      # It starts at five in an hour and ends at none, so that a trickle does not flap.
      - alert: ScrapwatchRejecting
        expr: |
          increase(scrapwatch_rejected_records_total[1h]) >= 5
          or increase(scrapwatch_rejected_records_total[1h]) > 0
            and on (instance, topic) ALERTS{alertname="ScrapwatchRejecting"}
        labels: *warning
        annotations:
          summary: >-
            Monitor {{ $labels.instance }} is rejecting messages from {{ $labels.topic }}:
            about {{ printf "%.0f" $value }} in the last hour.
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchrejecting

      # A restart forgets the gap, hence the range.
      - alert: ScrapwatchRecordsLost
        expr: time() - max_over_time(scrapwatch_kafka_gap_timestamp_seconds[1d]) < 86400
        labels: *warning
        annotations:
          summary: >-
            Monitor {{ $labels.instance }} may have missed parts for good: {{ $labels.topic }} lost messages
            ({{ $labels.kind }}).
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchrecordslost

      - alert: ScrapwatchDiskLow
        expr: scrapwatch:held{metric="disk_free_bytes"} < 2e9
        for: 15m
        labels: *warning
        annotations:
          summary: "Monitor {{ $labels.instance }} has {{ humanize $value }}B of disk left."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchdisklow

      # A restart forgets the failure until the next try, hence the range.
      - alert: ScrapwatchNotificationsFailing
        expr: max_over_time(scrapwatch_notifications_failing[5m]) == 1
        for: 15m
        labels: *warning
        annotations:
          summary: "Monitor {{ $labels.instance }} cannot deliver its notifications to {{ $labels.destination }}."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchnotificationsfailing

      - alert: ScrapwatchLineUnowned
        expr: topk by (line) (1, scrapwatch:held{metric="line_owned"}) == 0
        for: 15m # time to move a line from one monitor to another
        labels: &line {severity: warning, instance: "", job: "", metric: ""}
        annotations:
          summary: "{{ $labels.line }}: parts arrive, but no monitor owns this line."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchlineunowned

      - alert: ScrapwatchLineOwnedTwice
        expr: |
          topk by (line) (1, scrapwatch:held{metric="line_owned"})
          and on (line) sum by (line) (scrapwatch:held{metric="line_owned"}) > 1
        for: 15m
        labels: *line
        annotations:
          summary: >-
            {{ $labels.line }}: several monitors own this line:
            {{- range printf "scrapwatch:held{metric='line_owned', line=%q} == 1" $labels.line | query | sortByLabel "instance" }}
            {{ .Labels.instance }}{{ end }}.
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchlineownedtwice
