# The stack for a real plant: cp stack/plant.yml docker-compose.override.yml
name: scrapwatch # with volumes of its own, so no simulated part gets among the real ones

x-plant: &plant
  environment: # each from your shell, or from a file .env beside docker-compose.yml
    - SCRAPWATCH_KAFKA_PASSWORD
    - SCRAPWATCH_KAFKA_KEY_PASSWORD
    - SCRAPWATCH_KAFKA_CLIENT_SECRET
    - SCRAPWATCH_MQTT_PASSWORD
    - SCRAPWATCH_MQTT_KEY_PASSWORD
    - SCRAPWATCH_REGISTRY_USERNAME
    - SCRAPWATCH_REGISTRY_PASSWORD
    - SCRAPWATCH_NOTIFY
    # - SCRAPWATCH_NOTIFY_TOOLROOM # a line for each further destination
  volumes:
    - ./stack/plant.toml:/etc/scrapwatch/settings.toml:ro
    - ./stack/certificates:/etc/scrapwatch/certificates:ro
    # - /mnt/gauges:/gauges:ro,rslave # the folders to follow, with shares that are mounted there later

services:
  monitor: *plant
  summariser: *plant
  demo:
    profiles: [demo]
