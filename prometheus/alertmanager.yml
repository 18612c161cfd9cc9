route:
  receiver: plant
  # One message for each alert. In a shared message, every change would announce the other open alerts again.
  group_by: ["..."]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 7d # whole weeks, so that a reminder comes on the weekday of the first message
  routes:
    - matchers: [severity="info"]
      receiver: nobody
    # A cause may stay open for months, acknowledged or waiting for its fix. Needs a --data.retention this long.
    - matchers: ['alertname=~"ScrapwatchRootCause|ScrapwatchTimeLinkedCause"']
      repeat_interval: 52w
    - matchers: [severity="critical", 'feature=""']
      repeat_interval: 12h

inhibit_rules:
  # A time-linked cause that becomes strong must not be announced as resolved.
  - source_matchers: [alertname="ScrapwatchRootCause"]
    target_matchers: [alertname="ScrapwatchTimeLinkedCause"]
    equal: [line, code, feature]

receivers:
  - name: nobody
  # Nobody is told until this receiver has a way to reach them, such as:
  #   webhook_configs:
  #     - url: https://chat.example.com/hooks/quality
  - name: plant
