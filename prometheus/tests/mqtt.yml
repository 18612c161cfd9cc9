rule_files: [../rules/findings.yml, ../rules/health.yml]
group_eval_order: [scrapwatch-findings, scrapwatch-health]

tests:
  - name: a broker out of reach is raised, but not for its restart, and hides the topics that fail
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x60}
      - {series: 'scrapwatch_mqtt_connected{instance="m1"}', values: 0x5 1x24 0x30}
      - {series: 'scrapwatch_mqtt_topic_failing{instance="m1", topic="plant/#"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 16m, alertname: ScrapwatchMqttUnreachable}
      - {eval_time: 16m, alertname: ScrapwatchMqttTopicFailing}
      - eval_time: 25m
        alertname: ScrapwatchMqttTopicFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, topic: "plant/#"}
            exp_annotations:
              summary: "Monitor m1 does not get all messages of the MQTT topic plant/#."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchmqtttopicfailing
      - {eval_time: 50m, alertname: ScrapwatchMqttTopicFailing}
      - eval_time: 50m
        alertname: ScrapwatchMqttUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, instance: m1}
            exp_annotations:
              summary: Monitor m1 cannot read from MQTT, so it sees no new parts from there.
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchmqttunreachable

  - name: lost messages are raised for a day
    interval: 1m
    input_series:
      - {series: 'scrapwatch_info{instance="m1", url="http://m1:9480"}', values: 1x70}
      - {series: 'scrapwatch_mqtt_gap_timestamp_seconds{instance="m1", kind="session"}', values: -82800x70}
    alert_rule_test:
      - eval_time: 59m
        alertname: ScrapwatchMqttMessagesLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: m1, kind: session}
            exp_annotations:
              summary: "Monitor m1 may have missed parts for good: the MQTT broker lost its session."
              link: http://m1:9480/
              runbook: docs/alerts.md#scrapwatchmqttmessageslost
      - {eval_time: 61m, alertname: ScrapwatchMqttMessagesLost}
