"""Every metric. The docs, rules and dashboards are checked against this list."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    name: str
    labels: tuple[str, ...]
    help: str
    kind: Literal["gauge", "counter"]

    def __call__(self, value: float, *labels: str) -> "Sample":
        return self, labels, float(value)


Sample = tuple[Metric, tuple[str, ...], float]
Samples = Iterable[Sample]
CATALOGUE: list[Metric] = []


def _metric(name: str, labels: str, help_text: str) -> Metric:
    kind: Literal["gauge", "counter"] = "counter" if name.endswith("_total") else "gauge"
    CATALOGUE.append(Metric(f"scrapwatch_{name}", tuple(labels.split()), help_text, kind))
    return CATALOGUE[-1]


# Scrap, as the latest window saw it
FIRST_PASS_YIELD = _metric("first_pass_yield_ratio", "line", "Share of the newest parts that passed every check.")
FAILED_PARTS = _metric("failed_parts", "line code", "Parts in the window that failed with this code.")
CHECKED_PARTS = _metric("checked_parts", "line code", "Parts in the window that had this code's check.")
SCRAP = _metric("scrap_ratio", "line code", "Share of the newest parts that failed with this code.")
USUAL_SCRAP = _metric("usual_scrap_ratio", "line code", "The same share among the parts before them.")
SCRAP_JUMP = _metric("scrap_jump", "line code", "1 while scrap is above the usual by more than chance.")

# Rankings and causes
IMPORTANCE = _metric("feature_importance", "line code feature", "Importance of a leading feature: a lead, not a cause.")
RANK = _metric("feature_rank", "line code feature", "Place of a leading feature in the ranking, from 1.")
RANKED = _metric("ranking_timestamp_seconds", "line code", "End of the window that made the ranking.")
RANK_SHIFT = _metric("rank_shift", "line code", "1 for some hours after importance moved among known causes.")
IMPORTANCE_SHIFT = _metric(
    "importance_shift", "line code", "1 for some hours after a lead's importance moved beyond its noise."
)
DEFINING = _metric("defining_feature", "line code feature", "1 for a measurement that the check itself uses.")
CAUSE_ACTIVE = _metric("cause_active", "line code feature evidence", "1 while a cause is open.")
CAUSE_INFO = _metric("cause_info", "line code feature bad", "1, with the cause's bad values in a word or two.")
CAUSE_UPSTREAM = _metric("cause_upstream_info", "line code feature chain", "1, with the features behind the cause.")
CAUSE_OPENED = _metric("cause_opened_timestamp_seconds", "line code feature", "End of the window that found it.")
CAUSE_SHARE = _metric("cause_scrap_share_ratio", "line code feature", "Share of the code's scrap that goes with it.")
CAUSE_FAILURE = _metric("cause_failure_ratio", "line code feature", "Share of the exposed parts that failed.")
CAUSE_SHIFTING = _metric("cause_shifting", "line code feature", "1 while its values move into the bad range.")
CAUSE_ACKNOWLEDGED = _metric("cause_acknowledged", "line code feature", "1 once an engineer has taken it up.")
CAUSE_FIX = _metric("cause_fix_waiting", "line code feature", "1 while a fix waits for enough parts to verify it.")
CAUSE_RETURNED = _metric("cause_returned", "line code feature", "1 after a fix did not hold, until it is taken up.")
STATION_SILENT = _metric("station_silent", "line station", "1 while a station sends nothing and its line runs.")
STATION_FROZEN = _metric("station_frozen", "line station", "1 while a station repeats the same numbers.")

# Quality
PREDICTED = _metric("quality_predicted", "line measure", "The newest part's prediction, in the measure's unit.")
PREDICTED_LOW = _metric("quality_predicted_low", "line measure", "Lower end of its 90% interval.")
PREDICTED_HIGH = _metric("quality_predicted_high", "line measure", "Upper end of its 90% interval.")
PREDICTED_AT = _metric("quality_predicted_timestamp_seconds", "line measure", "The time of that part.")
MEASURED = _metric("quality_measured", "line measure", "The newest measurement of a part that was predicted.")
MEASURED_AT = _metric("quality_measured_timestamp_seconds", "line measure", "The time of that part.")
TOLERANCE = _metric("quality_tolerance", "line measure side", "The `lower` or `upper` limit from the settings.")
OUT_OF_TOLERANCE = _metric(
    "quality_out_of_tolerance_ratio", "line measure", "Share of the newest 20 predictions that are outside the limits."
)
UNUSUAL = _metric("quality_unusual_ratio", "line measure", "Share of the newest 20 parts unlike any in training.")
ERROR = _metric(
    "quality_error", "line measure kind", "Mean absolute error: `live`, `cross_validated` or `baseline` (the mean's)."
)
MAPE = _metric("quality_error_percent", "line measure kind", "The same errors in percent.")
LIVE_PARTS = _metric("quality_live_parts", "line measure", "Measured parts behind the live error, 50 at most.")
UNMEASURED = _metric("quality_unmeasured_parts", "line measure", "Predictions since the newest measured part.")
SKILL = _metric("quality_skill", "line measure", "1 where the predictor beats the mean by more than chance.")
KEPT_FEATURES = _metric("quality_kept_features", "line measure", "Number of features that the predictor kept.")
QUALITY_IMPORTANCE = _metric("quality_feature_importance", "line measure feature", "Importance of a kept feature.")
SENSOR_KEPT = _metric("quality_sensor_kept", "line measure sensor", "1 for a sensor in use, 0 for one that can go.")
TRAINED = _metric("quality_trained_timestamp_seconds", "line measure", "End of the window that trained the predictor.")
STOPPED_FITTING = _metric(
    "quality_stopped_fitting", "line measure", "1 while measurements keep missing their intervals."
)
TO_MEASURE = _metric(
    "quality_parts_to_measure", "line measure", "Unmeasured parts that may be out of tolerance, or are unusual."
)
TOOL_LEFT = _metric("tool_parts_left", "line measure tool", "Parts until the measure reaches its limit.")
TOOL_LEFT_LOW = _metric("tool_parts_left_low", "line measure tool", "Lower end of their 90% interval.")
TOOL_LEFT_HIGH = _metric("tool_parts_left_high", "line measure tool", "Upper end of their 90% interval.")
TOOL_NOTICE = _metric("tool_notice_parts", "line measure tool", "The lower end at which the change is due.")
TOOL_AGE = _metric("tool_age_parts", "line measure tool", "Parts that the tool has made.")

# The monitor itself
INFO = _metric("info", "version url", "1, with the address at which browsers reach this monitor.")
STARTED = _metric("start_timestamp_seconds", "", "When this monitor started.")
RECORDS = _metric("records_total", "line", "Distinct records stored.")
DUPLICATES = _metric("duplicate_records_total", "", "Records that were stored already.")
REJECTED = _metric("rejected_records_total", "topic", "Messages that could not be read, since the start.")
REJECTED_KEPT = _metric("rejected_records_kept", "topic", "Rejected messages that wait for a retry.")
RECORD_AGE = _metric("last_record_age_seconds", "line", "Time since a new record arrived.")
LINE_SILENT = _metric("line_silent", "line", "1 once a line has stopped sending when it should run, until it sends.")
MISDATED = _metric("misdated_ratio", "line", "Share of the newest 1,000 records whose time cannot be right.")
RETESTS = _metric("retest_ratio", "line", "Share of the window's verdicts that are retests of the same part.")
LINE_OWNED = _metric("line_owned", "line", "1 for a line that this monitor keeps, 0 for one that it passes over.")
KAFKA_CONNECTED = _metric("kafka_connected", "", "1 while Kafka is being read. Absent without Kafka.")
KAFKA_LAG = _metric("kafka_lag_records", "topic", "Messages not yet read.")
KAFKA_TOPIC_FAILING = _metric(
    "kafka_topic_failing", "topic", "1 while a topic, or a partition of it, cannot be read or written."
)
KAFKA_GAP = _metric(
    "kafka_gap_timestamp_seconds",
    "topic kind",
    "When unread messages were found `dropped`, `recreated` or `truncated`.",
)
FOLDER_REACHABLE = _metric("folder_reachable", "folder", "1 while a followed folder can be read.")
FOLDER_WAITING = _metric("folder_waiting_files", "folder", "Files that are not yet read to their end.")
FOLDER_BAD = _metric("folder_bad_files", "folder", "Files and subfolders that cannot be read.")
MQTT_CONNECTED = _metric("mqtt_connected", "", "1 while MQTT is being read. Absent without MQTT.")
MQTT_MESSAGES = _metric("mqtt_messages_total", "topic", "Messages taken for a topic filter, since the start.")
MQTT_TOPIC_FAILING = _metric(
    "mqtt_topic_failing", "topic", "1 while the broker refuses a filter, or grants it only QoS 0."
)
MQTT_GAP = _metric("mqtt_gap_timestamp_seconds", "kind", "When the `session` was found lost, or messages `dropped`.")
SIGNALS_STALLED = _metric("signals_stalled_seconds", "", "How long the next signal has waited for a summariser.")
STORAGE_HEALTHY = _metric("storage_healthy", "", "0 while writes to the database fail.")
DATABASE_BYTES = _metric("database_bytes", "", "Size of the database and its log.")
DISK_FREE = _metric("disk_free_bytes", "", "Room left beside the data folder.")
NOTIFICATIONS_WAITING = _metric("notifications_waiting", "destination", "Notifications not yet delivered.")
NOTIFICATIONS_FAILING = _metric("notifications_failing", "destination", "1 while the last try to deliver failed.")
NOTIFIED = _metric("notifications_delivered_total", "destination", "Notifications delivered, since the start.")
WINDOWS = _metric("windows_total", "line outcome", "Windows that `finished`, `failed` or `overran`.")
WINDOW_FAILING = _metric("window_failing", "line", "1 while the line's last window failed.")
WINDOW_END = _metric("window_end_timestamp_seconds", "line", "End of the last window, in the parts' own time.")
WINDOW_AGE = _metric("window_age_seconds", "line", "Time since the last window finished. It grows on an idle line.")
WINDOW_DURATION = _metric("window_duration_seconds", "line", "How long the last window took.")
WINDOW_WAIT = _metric("window_wait_seconds", "line", "How long a window has been due and not finished.")
