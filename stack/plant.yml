# The stack for a real plant: cp stack/plant.yml docker-compose.override.yml
name: scrapwatch # with volumes of its own, so no simulated part gets among the real ones

services:
  monitor:
    volumes: ["./stack/plant.toml:/etc/scrapwatch/settings.toml:ro"]
  summariser:
    volumes: ["./stack/plant.toml:/etc/scrapwatch/settings.toml:ro"]
  demo:
    profiles: [demo]
