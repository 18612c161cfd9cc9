# The whole stack, with a simulated plant. For a real one, see stack/plant.yml.
name: scrapwatch-demo

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, unlike the default

x-scrapwatch: &scrapwatch
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: STACK://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" # such a topic would be too small for signals
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]
      interval: 20s
      timeout: 20s
      start_period: 2m

  monitor:
    <<: *scrapwatch
    command: [serve, --config, /etc/scrapwatch/settings.toml, --host, 0.0.0.0, --port, "9480"]
    ports: ["127.0.0.1:9480:9480"]
    volumes:
      - ./stack/demo.toml:/etc/scrapwatch/settings.toml:ro
      - monitor:/var/lib/scrapwatch
      - token:/run/scrapwatch
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:9480/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 2m

  # It has no port to check: it exits when it cannot work, and is started again.
  summariser:
    <<: *scrapwatch
    command: [summarise, --config, /etc/scrapwatch/settings.toml]
    volumes: ["./stack/demo.toml:/etc/scrapwatch/settings.toml:ro"]
    depends_on:
      kafka: {condition: service_healthy}

  demo:
    <<: *scrapwatch
    entrypoint: [sh, -c, 'SCRAPWATCH_TOKEN=$$(cat /run/scrapwatch/token) exec scrapwatch "$$@"', sh]
    command: [demo, --kafka, "kafka:19092", --url, "http://monitor:9480", --fault-after, "120"]
    volumes: ["token:/run/scrapwatch:ro"]
    depends_on:
      kafka: {condition: service_healthy}
      monitor: {condition: service_healthy}

  prometheus:
    <<: *service
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=0.0.0.0:9090
      - --web.external-url=http://localhost:9090
    group_add: ["10001"] # the monitor's group, which may read the token
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
      - token:/run/scrapwatch:ro
    depends_on: [monitor] # started but not healthy, or a monitor that fails to start would raise no alert
    healthcheck:
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 2m

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.35.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --data.retention=8760h # it announces again what it has forgotten
      - --web.listen-address=0.0.0.0:9093
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./prometheus:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    healthcheck:
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:9093/-/ready"]
      interval: 10s
      start_period: 1m

  # Anyone who can reach it may look. There is no account, so nobody can change anything.
  grafana:
    <<: *service
    image: grafana/grafana:13.3.2
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false" # an update that fails, as offline, can cost it the Prometheus plugin
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_SNAPSHOTS_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 2m

volumes:
  alertmanager:
  grafana:
  kafka:
  monitor:
  prometheus:
  token:
