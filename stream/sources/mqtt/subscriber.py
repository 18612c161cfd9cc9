"""One connection to a broker. It is never made anew, since an acknowledgement holds only where the message came."""

import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from stream.errors import DeliveryError
from stream.sources.mqtt.connection import PASSWORD_VARIABLE, MqttConnection

AT_LEAST_ONCE = 1  # with QoS 2, the client takes a message off the broker's hands before the monitor sees it
SESSION_SECONDS = 30 * 86_400
IN_FLIGHT_MESSAGES = 5000  # what MQTT 5 lets the monitor ask for; brokers' own default is as low as 20
KEEPALIVE_SECONDS = ANSWER_SECONDS = 30
HELD_MESSAGES, HELD_BYTES = 2 * IN_FLIGHT_MESSAGES, 32 * 2**20  # no window holds back those of QoS 0
PAUSE_SECONDS = 0.002  # a broker that sends nothing for this long has no more, or waits for acknowledgements
GATHER_SECONDS = 0.2


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    arrived: datetime
    packet: int  # its id until it is acknowledged; 0 with QoS 0, where it has none
    again: bool  # the broker has tried to deliver it before
    retained: bool  # an old message that the broker keeps for new subscribers


class WatchedClient(Client):
    """Tells when its thread dies, which would otherwise look like a broker with nothing to say."""

    on_death: Callable[[str], None]

    def loop_forever(self, *args: Any, **options: Any) -> Any:
        try:
            return super().loop_forever(*args, **options)
        except Exception as error:
            self.on_death(f"the broker sent something that cannot be read: {error!r}")


class Subscriber:
    """For one thread. Making one blocks until the broker has accepted it, or raises DeliveryError."""

    def __init__(self, connection: MqttConnection, client_id: str, *, persistent: bool) -> None:
        self._connection, self._client_id = connection, client_id
        self._five = connection.protocol == "5"
        self._asked: dict[int | None, str | None] = {}  # by request: the filter, where it is to subscribe
        self._faults: dict[str, str | None] = {}
        self._changed = threading.Condition()  # guards what follows, which the client's own thread writes
        self._held: deque[Delivery] = deque()
        self._held_bytes = 0
        self._answers: dict[int | None, list[ReasonCode]] = {}
        self._accepted = self.session_kept = False
        self._end: str | None = None
        self._complaint = ""

        self._client = client = WatchedClient(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._five else not persistent,
            protocol=MQTTv5 if self._five else MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.on_connect, client.on_disconnect, client.on_message = self._connected, self._ended, self._received
        client.on_subscribe = client.on_unsubscribe = self._answered
        client.on_log, client.on_socket_open, client.on_death = self._logged, _send_at_once, self._finish
        if connection.username:
            client.username_pw_set(connection.username, connection.password())
        if context := connection.ssl_context():
            client.tls_set_context(context)
        try:
            self._connect(persistent)
        except BaseException:
            self.close()
            raise

    def _connect(self, persistent: bool) -> None:
        options: dict[str, Any] = {}
        if self._five:
            properties = Properties(PacketTypes.CONNECT)
            properties.ReceiveMaximum = IN_FLIGHT_MESSAGES
            properties.SessionExpiryInterval = SESSION_SECONDS if persistent else 0
            options = {"clean_start": not persistent, "properties": properties}
        try:
            self._client.connect(*self._connection.address(), KEEPALIVE_SECONDS, **options)
        except OSError as error:
            raise DeliveryError(f"{self._connection.broker} cannot be reached: {error.strerror or error}") from error
        self._client.loop_start()
        with self._changed:
            self._changed.wait_for(lambda: self._accepted or self._end, ANSWER_SECONDS)
        if not self._accepted:
            raise DeliveryError(self._end or f"{self._connection.broker} does not answer as an MQTT broker does")
        self._client.on_log = None  # it would be told of every message

    def subscribe(self, text: str) -> None:
        """Does not wait: the answer may come behind more queued messages than there is room for. See `faults`."""
        if self._five:
            options = SubscribeOptions(AT_LEAST_ONCE, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
            _, request = self._client.subscribe(text, options=options)
        else:
            _, request = self._client.subscribe(text, AT_LEAST_ONCE)
        self._asked[request] = text

    def unsubscribe(self, text: str) -> None:
        self._asked[self._client.unsubscribe(text)[1]] = None

    def faults(self) -> dict[str, str] | None:
        """What is wrong with each subscription that fails, or None while the broker owes an answer."""
        for request in self._asked.keys() & self._answers.copy().keys():
            if text := self._asked.pop(request):
                self._faults[text] = _subscription_fault(self._answers[request][0])
            del self._answers[request]
        return None if self._asked else {text: fault for text, fault in self._faults.items() if fault}

    def read(self, seconds: float) -> list[Delivery]:
        """What has arrived, after waiting this long for the first. Raises DeliveryError once no more can."""
        with self._changed:
            self._changed.wait_for(lambda: self._held or self._end, seconds)
            if self._end and not self._held:
                raise DeliveryError(self._end)
        # Waiting for a batch of some size would stall against a small window, so the batch ends with the burst.
        count, deadline = 0, time.monotonic() + GATHER_SECONDS
        while len(self._held) > count and time.monotonic() < deadline:
            count = len(self._held)
            time.sleep(PAUSE_SECONDS)
        with self._changed:
            deliveries, self._held, self._held_bytes = list(self._held), deque(), 0
            self._changed.notify_all()
        return deliveries

    def acknowledge(self, deliveries: Iterable[Delivery]) -> None:
        """Never raises: what the broker does not hear of, it delivers again."""
        for delivery in deliveries:
            if delivery.packet and not self._end:
                self._client.ack(delivery.packet, AT_LEAST_ONCE)

    def close(self) -> None:
        self._finish("the connection is closed")
        self._client.disconnect()
        with suppress(AttributeError):  # where its thread ends by itself just then
            self._client.loop_stop()
        del self._client  # it closes its last sockets only when it is freed, and its callbacks form a cycle

    def _finish(self, reason: str) -> None:
        with self._changed:
            self._end = self._end or reason
            self._changed.notify_all()

    def _connected(self, _client: Client, _data: Any, flags: Any, code: ReasonCode, _properties: Any) -> None:
        if code.is_failure:
            self._finish(f"{self._connection.broker} refuses the connection ({code}){_advice(str(code))}")
            return
        with self._changed:
            self._accepted, self.session_kept = True, flags.session_present
            self._changed.notify_all()

    def _ended(self, _client: Client, _data: Any, flags: Any, code: ReasonCode, _properties: Any) -> None:
        broker = self._connection.broker
        if not self._accepted:
            advice = "check the port, `mqtt.tls`, the certificate and `mqtt.protocol`"
            self._finish(f"{broker} closed the connection without an answer{self._complaint}; {advice}")
        else:
            said = f" ({code})" if flags.is_disconnect_packet_from_server else ""
            causes = f"the broker stopped, the network failed, or another program uses the client id {self._client_id}"
            self._finish(f"the connection to {broker} ended{said}: {causes}")

    def _logged(self, _client: Client, _data: Any, level: int, text: str) -> None:
        """The only place where the client tells why TLS failed after the handshake, as for a refused certificate."""
        if level == MQTT_LOG_ERR:
            self._complaint = f" ({text})"

    def _answered(self, _client: Client, _data: Any, request: int, codes: list[ReasonCode], _properties: Any) -> None:
        self._answers[request] = codes

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        packet, payload, now = message.mid if message.qos else 0, bytes(message.payload), datetime.now(UTC)
        delivery = Delivery(message.topic, payload, now, packet, bool(message.dup), bool(message.retain))
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._held.append(delivery)
            self._held_bytes += len(delivery.payload)
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return bool(self._end) or (len(self._held) < HELD_MESSAGES and self._held_bytes < HELD_BYTES)


def _send_at_once(_client: Client, _data: Any, opened: Any) -> None:
    """Acknowledgements are tiny, and TCP would hold them back while the broker waits for them."""
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _subscription_fault(code: ReasonCode) -> str | None:
    if code.is_failure:
        return f"the broker refuses the subscription ({code}); check this user's rights"
    return None if code.value else "the broker grants only QoS 0, so it keeps no message while the monitor is away"


def _advice(refusal: str) -> str:
    if refusal in ("Not authorized", "Bad user name or password"):
        return f"; check `mqtt.username` and {PASSWORD_VARIABLE}"
    if refusal == "Client identifier not valid":
        return "; set `mqtt.client_id`"
    return '; try `mqtt.protocol = "3.1.1"`' if refusal == "Unsupported protocol version" else ""
