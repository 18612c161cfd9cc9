"""Generates the dashboards in `dashboards/`: `python -m grafana`."""
