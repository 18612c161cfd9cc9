"""Tells from the ids of a broker's packets how many messages never came."""

LAST_PACKET = 2**16 - 1  # then they start again from 1
COUNTING_PACKETS = 100


class Drops:
    """MQTT has no way to say that a full queue dropped messages, but Mosquitto numbers them before it does.

    Brokers may also hand out the lowest free id. Those give themselves away by returning to 1 early.
    """

    def __init__(self) -> None:
        self._last = self._in_a_row = 0
        self._counts_up = True

    def before(self, packet: int) -> int:
        """How many were dropped before this one, at least."""
        skipped = (packet - self._last - 1) % LAST_PACKET if self._last else 0
        self._counts_up &= not (skipped and packet == 1)
        known = self._counts_up and self._in_a_row >= COUNTING_PACKETS
        self._last, self._in_a_row = packet, 0 if skipped else self._in_a_row + 1
        return skipped if known else 0
