"""The pipeline health dashboard."""

from grafana_foundation_sdk.builders import dashboard

from grafana.panels import board, flags, lines, listing, states
from grafana.queries import chosen, latest, rows, trend, variable

LINE, MONITOR = chosen("line"), chosen("instance")
SEVERITIES = {"critical": ("critical", "red"), "warning": ("warning", "orange"), "info": ("info", "blue")}


def health() -> dashboard.Dashboard:
    own = chosen("instance", "line")
    per_line, per_topic = "{{line}}", "{{instance}} {{topic}}"
    faults = f"scrapwatch_station_silent{{{own}}} + 2 * scrapwatch_station_frozen{{{own}}}"
    folders = f"scrapwatch_folder_reachable{{{MONITOR}}} * (1 + (scrapwatch_folder_bad_files{{{MONITOR}}} == bool 0))"
    alerts = {"severity": "Severity", "alertname": "Alert", "line": "Line", "subject": "About", "instance": "Monitor"}
    firing = f'ALERTS{{alertname=~"Scrapwatch.+", alertstate="firing", {LINE}}}'
    about = '"code", "feature", "measure", "station", "topic", "folder", "destination"'
    subject = f'label_join({firing}, "subject", " ", {about})'
    panels = [
        states(
            "Monitors",
            "Whether Prometheus can read each monitor's metrics.",
            {"1": ("up", "green"), "0": ("down", "red")},
            latest(f'up{{job="scrapwatch", {MONITOR}}}', "{{instance}}"),
        ).span(8),
        states(
            "Kafka",
            "Whether each monitor is reading from Kafka. One that takes records only over HTTP is not shown.",
            {"1": ("reading", "green"), "0": ("unreachable", "red")},
            latest(f"scrapwatch_kafka_connected{{{MONITOR}}}", "{{instance}}"),
        ).span(8),
        states(
            "Owners of each line",
            "Exactly one monitor should own each line.",
            {"0": ("none", "red"), "1": ("one", "green"), "2": ("several", "red")},
            latest(f'clamp_max(sum by (line) (scrapwatch:held{{metric="line_owned", {LINE}}}), 2)', per_line),
        ).span(8),
        listing(
            "Alerts", "What is firing now. docs/alerts.md has a runbook for each.", alerts, rows(subject)
        ).override_by_name("Severity", flags(SEVERITIES)),
        states(
            "Lines",
            "A line is silent if it has stopped sending when it usually runs, or is planned to.",
            {"0": ("as expected", "green"), "1": ("silent", "red")},
            latest(f"sort_desc(scrapwatch_line_silent{{{own}}})", per_line),
        ).span(24),
        states(
            "MQTT",
            "Whether each monitor is reading from its MQTT broker. One that has none is not shown.",
            {"1": ("reading", "green"), "0": ("unreachable", "red")},
            latest(f"scrapwatch_mqtt_connected{{{MONITOR}}}", "{{instance}}"),
        )
        .no_value("Not used")
        .span(8),
        states(
            "Folders",
            "Whether each followed folder can be read. The monitor's page /folders gives the reasons.",
            {"0": ("unreachable", "red"), "1": ("bad files", "orange"), "2": ("reading", "green")},
            latest(f"sort({folders})", "{{folder}}"),
        )
        .no_value("Not used")
        .span(8),
        states(
            "Notifications",
            "Whether the last message reached each destination. One that did not is kept and tried again.",
            {"0": ("delivering", "green"), "1": ("failing", "red")},
            latest(f"sort_desc(scrapwatch_notifications_failing{{{MONITOR}}})", "{{destination}}"),
        )
        .no_value("Not used")
        .span(8),
        lines(
            "Records stored",
            "Distinct records a second. A line that stands sends none.",
            "suffix:/s",
            trend(f"rate(scrapwatch_records_total{{{own}}}[$__rate_interval])", per_line),
        ).min(0),
        lines(
            "Kafka lag",
            "Messages that a monitor has not read yet. It should stay level.",
            "short",
            trend(f"scrapwatch_kafka_lag_records{{{MONITOR}}}", per_topic),
        ).min(0),
        lines(
            "Rejected messages",
            "Messages that could not be read and wait for a retry. The command scrapwatch rejected gives the reasons.",
            "short",
            trend(f"scrapwatch_rejected_records_kept{{{MONITOR}}}", per_topic),
        ).min(0),
        states(
            "Stations",
            "A station is silent if it sends nothing while its line runs, and frozen if its numbers no longer change.",
            {"0": ("sending", "green"), "1": ("silent", "red"), "2": ("frozen", "red"), "3": ("silent", "red")},
            latest(f"sort_desc({faults})", "{{line}} {{station}}"),
        ).height(8),
        lines(
            "Window time",
            "How long the last window took, and how long the next has been due.",
            "s",
            trend(f"scrapwatch_window_duration_seconds{{{own}}}", "{{line}} took"),
            trend(f"scrapwatch_window_wait_seconds{{{own}}}", "{{line}} due for"),
        ).min(0),
        lines(
            "Windows in the last hour",
            "By how they ended. One that overran took longer than windows.timeout.",
            "short",
            trend(f"sum by (outcome) (increase(scrapwatch_windows_total{{{own}}}[1h]))", "{{outcome}}"),
        )
        .decimals(0)
        .min(0),
        lines(
            "Age of the findings",
            "Time since each line's last window finished. It grows while a line stands.",
            "s",
            trend(f"scrapwatch_window_age_seconds{{{own}}}", per_line),
        ).min(0),
        lines(
            "Disk",
            "The size of each database, and the room left beside it.",
            "bytes",
            trend(f"scrapwatch_database_bytes{{{MONITOR}}}", "{{instance}} database"),
            trend(f"scrapwatch_disk_free_bytes{{{MONITOR}}}", "{{instance}} free"),
        ).min(0),
    ]
    return (
        board("health", "Pipeline health", "Whether the monitors keep up, and can be believed.", panels)
        .with_variable(variable("instance", "Monitor", 'up{job="scrapwatch"}'))
        .with_variable(variable("line", "Line", f"scrapwatch_line_owned{{{MONITOR}}}"))
    )
