"""What the monitor remembers of its session at the MQTT broker, which never says what that session subscribes to."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scrapwatch.engine.mqtt_status import Gap
from scrapwatch.output import replacing
from storage.database import Database
from storage.findings import load_states, save_state

CLIENT_ID_FILE = "mqtt-client-id"
STATE = "mqtt"


def own_client_id(folder: Path) -> str:
    """Beside the database, so that a backup that is restored for a trial takes no messages from the real monitor."""
    file = folder / CLIENT_ID_FILE
    if not (file.exists() and file.read_bytes().strip()):
        with replacing(file) as unfinished:
            unfinished.write_text(f"scrapwatch{secrets.token_hex(6)}")  # every broker takes 23 letters and digits
    return file.read_text(encoding="utf-8-sig").strip()


class Remembered(Struct, frozen=True):
    subscriptions: frozenset[str] | None = None  # all that the broker may hold; None before the first session
    gaps: dict[Gap, datetime] = {}


class Session:
    """Its methods raise StorageError."""

    def __init__(self, database: Database) -> None:
        self._database = database
        _, body = load_states(database, STATE).get("", (0, "{}"))
        self._known = msgspec.json.decode(body, type=Remembered)

    @property
    def subscriptions(self) -> frozenset[str]:
        return self._known.subscriptions or frozenset()

    @property
    def gaps(self) -> dict[Gap, datetime]:
        return self._known.gaps

    def begin_anew(self) -> bool:
        """Says whether that loses an earlier session."""
        lost = self._known.subscriptions is not None
        self._save(Remembered(frozenset(), self._with_gap("session") if lost else self.gaps))
        return lost

    def note_subscriptions(self, subscriptions: frozenset[str]) -> None:
        self._save(replace(self._known, subscriptions=subscriptions))

    def note_drop(self) -> None:
        self._save(replace(self._known, gaps=self._with_gap("dropped")))

    def _with_gap(self, gap: Gap) -> dict[Gap, datetime]:
        return self.gaps | {gap: datetime.now(UTC)}

    def _save(self, known: Remembered) -> None:
        if known != self._known:
            with self._database.writing() as cursor:
                save_state(cursor, "", STATE, 0, msgspec.json.encode(known).decode())
            self._known = known
