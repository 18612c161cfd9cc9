# What the monitors find. The rules share a group, so each sees what those above it have just recorded.
groups:
  - name: scrapwatch-findings
    rules:
      # A failed scrape ends a monitor's series, which would resolve its alerts and fire them again after a restart.
      # So alerts read this copy, which keeps its last values for as long as the monitor is down.
      - record: scrapwatch:held
        expr: |
          label_replace(
            {
              __name__=~"scrapwatch_(cause|station|quality|tool|folder|kafka|window)_.+|scrapwatch_(mqtt_connected|mqtt_topic_failing|scrap_jump|scrap_ratio|usual_scrap_ratio|rank_shift|importance_shift|misdated_ratio|retest_ratio|line_owned|line_silent|storage_healthy|disk_free_bytes)",
              __name__!~"scrapwatch_quality_(feature_importance|sensor_kept)"
            },
            "metric", "$1", "__name__", "scrapwatch_(.+)"
          )
          or (scrapwatch:held and on (instance) up{job="scrapwatch"} == 0)

      # After Prometheus restarts, a series whose labels changed meanwhile lingers beside the new one.
      - record: scrapwatch:url
        expr: |
          group by (instance, url) (topk by (instance) (1, timestamp(scrapwatch_info)))
          or on (instance) (scrapwatch:url and on (instance) up{job="scrapwatch"})

      # One series for each open cause, even where two monitors report it. Its value is the time that it opened.
      - record: scrapwatch:cause
        expr: |
          bottomk by (line, code, feature) (1,
            max by (instance, line, code, feature) (scrapwatch:held{metric="cause_opened_timestamp_seconds"})
            * on (instance, line, code, feature) group_left (evidence) (
              scrapwatch:held{metric="cause_active", evidence="strong"}
              or on (instance, line, code, feature) scrapwatch:held{metric="cause_active"}
            )
            * on (instance, line, code, feature) group_left (bad)
              topk by (instance, line, code, feature) (1, scrapwatch:held{metric="cause_info"})
            * on (instance, line, code, feature) group_left (state) (
              label_replace(scrapwatch:held{metric="cause_fix_waiting"} == 1, "state", "fix waiting", "", "")
              or on (instance, line, code, feature)
              label_replace(scrapwatch:held{metric="cause_acknowledged"} == 1, "state", "acknowledged", "", "")
              or on (instance, line, code, feature)
              label_replace(scrapwatch:held{metric="cause_returned"} == 1, "state", "returned", "", "")
              or on (instance, line, code, feature)
              label_replace(sgn(scrapwatch:held{metric="cause_opened_timestamp_seconds"}), "state", "new", "", "")
            )
          )

      - alert: ScrapwatchRootCause
        expr: scrapwatch:cause{evidence="strong"}
        # Labels are an alert's identity. An empty one is dropped, so that a change in it pages nobody.
        labels:
          severity: critical
          opened: "{{ $value | humanizeTimestamp }}" # or Alertmanager could take a later incident for this one
          instance: ""
          bad: ""
          state: ""
        annotations:
          summary: "{{ $labels.line }}: {{ $labels.code }} failures go with {{ $labels.feature }} ({{ $labels.bad }})."
          description: &cause_numbers >-
            {{ $cause := printf "instance=%q, line=%q, code=%q, feature=%q" $labels.instance $labels.line $labels.code $labels.feature -}}
            {{ range printf "scrapwatch:held{metric='cause_failure_ratio', %s}" $cause | query -}}
            {{ humanizePercentage .Value }} of these parts fail.{{ end }}
            {{ range printf "scrapwatch:held{metric='cause_scrap_share_ratio', %s}" $cause | query -}}
            They account for about {{ humanizePercentage .Value }} of this code's scrap.{{ end }}
            {{- range printf "topk(1, scrapwatch:held{metric='cause_upstream_info', %s})" $cause | query }}
            It goes back to {{ .Labels.chain }}.{{ end }}
          state: "{{ $labels.state }}"
          link: &cause_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}{{ end -}}
            /finding?line={{ urlquery $labels.line }}&code={{ urlquery $labels.code }}&feature={{ urlquery $labels.feature }}
          runbook: docs/alerts.md#scrapwatchrootcause

      - alert: ScrapwatchTimeLinkedCause
        expr: scrapwatch:cause{evidence="time-linked"}
        labels:
          severity: warning
          opened: "{{ $value | humanizeTimestamp }}"
          instance: ""
          bad: ""
          state: ""
        annotations:
          summary: >-
            {{ $labels.line }}: {{ $labels.code }} failures come and go with {{ $labels.feature }} ({{ $labels.bad }}).
            Something else that changed at the same times may be the cause.
          description: *cause_numbers
          state: "{{ $labels.state }}"
          link: *cause_link
          runbook: docs/alerts.md#scrapwatchtimelinkedcause

      - alert: ScrapwatchCauseReturned
        expr: topk by (line, code, feature) (1, scrapwatch:held{metric="cause_returned"} == 1)
        labels: {severity: critical, instance: "", job: "", metric: ""}
        annotations:
          summary: >-
            {{ $labels.line }}: the fix did not hold. {{ $labels.code }} failures still go with {{ $labels.feature }}.
          link: *cause_link
          runbook: docs/alerts.md#scrapwatchcausereturned

      - alert: ScrapwatchCauseShifting
        expr: topk by (line, code, feature) (1, scrapwatch:held{metric="cause_shifting"} == 1)
        labels: &warning {severity: warning, instance: "", job: "", metric: ""}
        annotations:
          summary: >-
            {{ $labels.line }}: {{ $labels.feature }} is moving into the range where parts fail with {{ $labels.code }}.
          link: *cause_link
          runbook: docs/alerts.md#scrapwatchcauseshifting

      - alert: ScrapwatchRankShift
        expr: topk by (line, code) (1, scrapwatch:held{metric="rank_shift"} == 1)
        labels: {severity: info, instance: "", job: "", metric: ""}
        annotations:
          summary: "{{ $labels.line }}: the known causes of {{ $labels.code }} have changed in importance."
          link: &code_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}{{ end -}}
            /finding?line={{ urlquery $labels.line }}&code={{ urlquery $labels.code }}
          runbook: docs/alerts.md#scrapwatchrankshift

      - alert: ScrapwatchImportanceShift
        expr: topk by (line, code) (1, scrapwatch:held{metric="importance_shift"} == 1)
        labels: {severity: info, instance: "", job: "", metric: ""}
        annotations:
          summary: "{{ $labels.line }}: a feature now matters more, or less, for {{ $labels.code }} than it did."
          link: *code_link
          runbook: docs/alerts.md#scrapwatchimportanceshift

      # An old cause explains no new jump, unless it is shifting. A new one does, also once it has been fixed:
      # its failures are still among the newest parts, and on a line that stops they stay so over the weekend.
      - alert: ScrapwatchScrapJump
        expr: |
          topk by (line, code) (1, scrapwatch:held{metric="scrap_jump"} == 1)
          unless on (line, code) scrapwatch:held{metric="cause_shifting"} == 1
          unless on (line, code) (
            max by (line, code) (max_over_time(scrapwatch:cause[4d])) + 7 * 86400
            > on (line) group_left () max by (line) (scrapwatch:held{metric="window_end_timestamp_seconds"})
          )
        for: 30m # two more windows in which to find a cause
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: {{ $labels.code }} scrap has jumped, and no new cause explains it."
          description: >-
            {{ $code := printf "instance=%q, line=%q, code=%q" $labels.instance $labels.line $labels.code -}}
            {{ range printf "scrapwatch:held{metric='scrap_ratio', %s}" $code | query -}}
            {{ humanizePercentage .Value }} of the newest parts fail.{{ end }}
            {{ range printf "scrapwatch:held{metric='usual_scrap_ratio', %s}" $code | query -}}
            Usually {{ humanizePercentage .Value }} do.{{ end }}
          link: *code_link
          runbook: docs/alerts.md#scrapwatchscrapjump

      # It starts at 3 of the newest 20 parts and ends at none, so that a share near the threshold does not flap.
      - alert: ScrapwatchQualityOutOfTolerance
        expr: |
          topk by (line, measure) (1,
            (
              scrapwatch:held{metric="quality_out_of_tolerance_ratio"} >= 0.15
              or scrapwatch:held{metric="quality_out_of_tolerance_ratio"} > 0
                and on (line, measure) ALERTS{alertname="ScrapwatchQualityOutOfTolerance"}
            )
            and on (instance, line, measure) scrapwatch:held{metric="quality_skill"} == 1
          )
        labels: *warning
        annotations:
          summary: >-
            {{ $labels.line }}: {{ $labels.measure }} is predicted out of tolerance for
            {{ humanizePercentage $value }} of the newest parts.
          link: &quality_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}{{ end -}}
            /quality?line={{ urlquery $labels.line }}&measure={{ urlquery $labels.measure }}
          runbook: docs/alerts.md#scrapwatchqualityoutoftolerance

      # A predictor with an excellent record can double its error and still be good, hence the second condition.
      - alert: ScrapwatchPredictorWrong
        expr: |
          topk by (line, measure) (1,
            (
              scrapwatch:held{metric="quality_error", kind="live"}
                > ignoring (kind) 2 * scrapwatch:held{metric="quality_error", kind="cross_validated"}
                > ignoring (kind) 0.5 * scrapwatch:held{metric="quality_error", kind="baseline"}
              or ignoring (kind) scrapwatch:held{metric="quality_error", kind="live"}
                > ignoring (kind) 1.25 * scrapwatch:held{metric="quality_error", kind="baseline"}
            )
            and on (instance, line, measure) scrapwatch:held{metric="quality_live_parts"} >= 20
            and on (instance, line, measure) scrapwatch:held{metric="quality_skill"} == 1
            or on (instance, line, measure) max without (kind) (scrapwatch:held{metric="quality_error", kind="live"})
              and on (instance, line, measure) scrapwatch:held{metric="quality_stopped_fitting"} == 1
          )
        labels: *warning
        annotations:
          summary: >-
            {{ $labels.line }}: predictions of {{ $labels.measure }} miss by {{ printf "%.3g" $value }} on average,
            far more than in training.
          link: *quality_link
          runbook: docs/alerts.md#scrapwatchpredictorwrong

      # In the parts' own time and in parts made, neither of which moves while a line stands.
      - alert: ScrapwatchPredictorStale
        expr: |
          topk by (line, measure) (1,
            scrapwatch:held{metric="quality_unmeasured_parts"} >= 200
            and ignoring (metric) (
              scrapwatch:held{metric="quality_predicted_timestamp_seconds"} - ignoring (metric) (
                scrapwatch:held{metric="quality_measured_timestamp_seconds"}
                or ignoring (metric) scrapwatch:held{metric="quality_trained_timestamp_seconds"}
              ) > 7 * 86400
            )
          )
        labels: *warning
        annotations:
          summary: >-
            {{ $labels.line }}: no measurement has checked the {{ $labels.measure }} predictor for over a week
            and {{ printf "%.0f" $value }} parts.
          link: *quality_link
          runbook: docs/alerts.md#scrapwatchpredictorstale

      # A kind measurement may lift the forecast a little, and that must not end the alert. A new tool's age is near 0.
      - alert: ScrapwatchToolRunningOut
        expr: |
          bottomk by (line, measure, tool) (1,
            scrapwatch:held{metric="tool_parts_left_low"} <= ignoring (metric) scrapwatch:held{metric="tool_notice_parts"}
            or scrapwatch:held{metric="tool_parts_left_low"} <= ignoring (metric) (
              scrapwatch:held{metric="tool_notice_parts"} + ignoring (metric) 0.2 * scrapwatch:held{metric="tool_age_parts"}
            ) and on (line, measure, tool) ALERTS{alertname="ScrapwatchToolRunningOut"}
          )
        labels: *warning
        annotations:
          summary: >-
            {{ $labels.line }}: {{ with $labels.tool }}tool {{ . }}{{ else }}the tool{{ end }} may reach the limit of
            {{ $labels.measure }} {{ if eq $value 0.0 }}with the next part{{ else }}in {{ printf "%.0f" $value }} parts{{ end }}.
          link: *quality_link
          runbook: docs/alerts.md#scrapwatchtoolrunningout

      - alert: ScrapwatchStationSilent
        expr: topk by (line, station) (1, scrapwatch:held{metric="station_silent"} == 1)
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: station {{ $labels.station }} sends nothing while the line runs."
          link: &overview_link >-
            {{ range printf "scrapwatch:url{instance=%q}" $labels.instance | query }}{{ .Labels.url }}/{{ end }}
          runbook: docs/alerts.md#scrapwatchstationsilent

      - alert: ScrapwatchStationFrozen
        expr: topk by (line, station) (1, scrapwatch:held{metric="station_frozen"} == 1)
        labels: *warning
        annotations:
          summary: "{{ $labels.line }}: station {{ $labels.station }} sends the same numbers for every part."
          link: *overview_link
          runbook: docs/alerts.md#scrapwatchstationfrozen
