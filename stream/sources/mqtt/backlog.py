"""Tells when the messages that a broker had queued are through. MQTT has no word for that."""

import time

LULL_SECONDS, LULL_MESSAGES = 1, 100  # a queue empties far faster, even 20 at a time over a slow network
LONGEST_SECONDS = 900  # a plant may send more than that all day


class Backlog:
    """It lasts until the first lull. Only the time spent waiting for the broker counts, so a slow disk makes none."""

    def __init__(self) -> None:
        self.over = False
        self._waited, self._messages = 0.0, 0
        self._deadline: float | None = None

    def note(self, messages: int, waited: float) -> None:
        self._deadline = self._deadline or time.monotonic() + LONGEST_SECONDS
        self._waited, self._messages = self._waited + waited, self._messages + messages
        if self._messages >= LULL_MESSAGES:
            self._waited, self._messages = 0.0, 0
        self.over |= self._waited >= LULL_SECONDS or time.monotonic() > self._deadline
