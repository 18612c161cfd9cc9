"""Runs the plant at speed: carrier 17 wears, and is swapped. The monitor is told nothing but records."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Event, Thread
from urllib.parse import urlencode

from scrapwatch.client import Client
from scrapwatch.demo import assembly, milling
from scrapwatch.demo.plant import Plant
from storage.record import Record
from stream.errors import DeliveryError
from stream.signals import summarise_message

HISTORY = timedelta(hours=36)
HEAD_START = timedelta(days=30)  # the plant runs at speed until it reaches today, and in real time from then on
STEP_SECONDS = 0.5

Deliver = Callable[[Sequence[Record], Sequence[bytes]], None]


@dataclass(frozen=True)
class Script:
    speed: float
    fault_after_seconds: float
    fix_after_seconds: float | None  # from the fault
    seconds: float | None
    seed: int


def play(script: Script, deliver: Deliver, monitor: Client | None, stop: Event) -> None:
    """Blocks until `stop` or the script's end. With a monitor, it shows its events and follows its marks."""
    plant = Plant(_start(monitor), script.seed)
    records, signals = plant.run_until(min(plant.time + HISTORY, datetime.now(UTC)))
    deliver([*records, *map(summarise_message, signals)], [])
    _say(plant.time, "The plant is running.")

    began, last_event, swapped = time.monotonic(), 0, False
    told: set[str] = set()
    advised = False
    while not stop.wait(STEP_SECONDS):
        elapsed = time.monotonic() - began
        if script.seconds is not None and elapsed > script.seconds:
            return
        worn_for = elapsed - script.fault_after_seconds
        if worn_for >= 0 and not plant.assembly.carrier_worn and not swapped:
            plant.assembly.carrier_worn = True
            _say(plant.time, f"Carrier {assembly.WORN_CARRIER} starts to nick the wire. The monitor is not told.")
        time_to_fix = script.fix_after_seconds is not None and worn_for >= script.fix_after_seconds
        if plant.assembly.carrier_worn and (time_to_fix or (monitor and _marked_fixed(monitor))):
            plant.assembly.carrier_worn, swapped = False, True
            _say(plant.time, f"Carrier {assembly.WORN_CARRIER} is swapped.")
        step = timedelta(seconds=STEP_SECONDS * script.speed)
        deliver(*plant.run_until(min(plant.time + step, datetime.now(UTC))))
        for event in monitor.get(f"/api/events?after={last_event}")["events"] if monitor else ():
            last_event = event["id"]
            what = f"{event['event']} for {event['code']} on {event['line']}: {event['sentence']}"
            _say(plant.time, what, "monitor")
        if monitor and milling.LINE in monitor.get("/api/status")["lines"]:  # through Kafka, it may be a while
            _tell_of_tools(monitor, plant.time, told)
            if (
                last_event
                and not advised
                and monitor.get(f"/api/predictions?line={milling.LINE}&limit=1")["predictions"]
            ):
                advised = True
                Thread(target=_tell_advice, args=(monitor, plant), daemon=True).start()  # the plant does not wait


def _tell_of_tools(monitor: Client, when: datetime, told: set[str]) -> None:
    for tool in monitor.get(f"/api/tools?line={milling.LINE}")["tools"]:
        if tool["due"] and tool["tool"] not in told:
            _say(when, f"on {milling.LINE}: {tool['sentence']}", "monitor")
            told.add(tool["tool"])


def _tell_advice(monitor: Client, plant: Plant) -> None:
    limits = f"Ra=..{milling.RA_LIMIT_UM}"
    question = {"line": milling.LINE, "vary": ["feed", "depth"], "limits": limits, "maximise": "feed*depth"}
    with suppress(DeliveryError):  # the demo was stopped meanwhile
        advice = monitor.get(f"/api/advice?{urlencode(question, doseq=True)}")
        _say(
            plant.time,
            f"advice for {milling.LINE}: {advice['sentence']} The page of Ra takes other questions.",
            "monitor",
        )


def _start(monitor: Client | None) -> datetime:
    """A plant that is started again goes on from where its monitor stands."""
    line = monitor.get("/api/status")["lines"].get(assembly.LINE) if monitor else None
    if line and line["window_end"]:
        return min(datetime.fromisoformat(line["window_end"]) + timedelta(hours=4), datetime.now(UTC))
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - HEAD_START


def _marked_fixed(monitor: Client) -> bool:
    causes = (cause for defect in monitor.get("/api/causes")["defects"] for cause in defect["causes"])
    return any(cause["fixed"] and "winding.carrier" in cause["features"] for cause in causes)


def _say(when: datetime, what: str, who: str = "plant") -> None:
    print(f"{when:%a %H:%M}  {who:<8} {what}", flush=True)
