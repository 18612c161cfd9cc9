"""How reading from MQTT goes."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

Gap = Literal["session", "dropped"]
GAP_SHOWN = timedelta(days=1)
GAP_SENTENCES: dict[Gap, str] = {
    "session": "The MQTT broker no longer had this monitor's session, so messages sent before then may be missing.",
    "dropped": "The MQTT broker dropped messages, probably because its queue for this monitor was full.",
}


class MqttStatus(Struct, kw_only=True):
    """As `/api/status` gives it. The feed replaces each dictionary whole, since others may be iterating."""

    client_id: str | None = None
    connected: bool = False
    behind: bool = False  # with what the broker queued while the monitor was away
    fault: str | None = None  # why nothing is being read
    faults: dict[str, str] = {}  # by topic filter
    gaps: dict[Gap, datetime] = {}  # when each kind of loss was last noticed
    messages: dict[str, int] = {}  # since the start, by topic filter
    qos_0_messages: dict[str, int] = {}  # those of them that the broker would not have kept

    def recent_gaps(self) -> list[tuple[datetime, str]]:
        now = datetime.now(UTC)
        return sorted((when, GAP_SENTENCES[kind]) for kind, when in self.gaps.items() if now - when < GAP_SHOWN)
