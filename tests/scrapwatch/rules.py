"""The rules of docs/records.md in plain loops, written for reading and not for speed."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import median, median_low

STAND_INS = {"UNKNOWN_DUT", "NOREAD"}


@dataclass(eq=False)
class Moment:
    """All that one station said of one serial under one time."""

    serial: str
    station: str
    time: datetime
    values: dict = field(default_factory=dict)
    measured: dict = field(default_factory=dict)
    result: str | None = None
    repeats: "Moment | None" = None
    after_failure: bool = False
    anew: bool = False
    begins: bool = False


def parts(messages):
    """`messages` are in order of arrival, each with the time at which it was first stored."""
    moments = _moments(messages)
    by_serial, by_station = _grouped(moments, "serial"), _grouped(_spoken(moments), "station")
    for own in by_serial.values():
        _find_repeats(own)
    for own in by_station.values():
        _find_rounds(own)
    stand_ins = STAND_INS | {serial for own in by_station.values() for serial in _stand_ins(own)}
    _find_beginnings(by_serial, by_station)

    found = []
    for serial, own in by_serial.items():
        for moment in own:
            if moment is own[0] or moment.begins or serial in stand_ins:
                found.append([])
            found[-1].append(moment)
    return [_part(own) for own in found]


def _moments(messages):
    moments = {}
    for message, stored in messages:
        time = datetime.fromisoformat(message["time"])
        counted = stored if time.year < 1990 or time > stored + timedelta(hours=15) else time
        key = message["part"], message.get("station", "")
        moment = moments.setdefault((*key, time), Moment(*key, counted))
        moment.time = min(moment.time, counted)
        moment.values |= message.get("values", {})
        moment.measured |= message.get("measured", {})
        moment.result = message.get("result", moment.result)
    return sorted(moments.values(), key=lambda moment: moment.time)


def _spoken(moments):
    return [moment for moment in moments if moment.values or moment.result]


def _grouped(moments, key):
    groups = defaultdict(list)
    for moment in moments:
        groups[getattr(moment, key)].append(moment)
    return groups


def _find_repeats(history):
    for at, moment in enumerate(history):
        before = [other for other in history[:at] if other.station == moment.station]
        again = {name for other in before for name in other.values} & set(moment.values)
        if moment.result and any(other.result for other in before):
            moment.repeats = [other for other in before if other.result][-1]
        elif len(again) > len(moment.values) / 2:
            moment.repeats = [other for other in before if again & set(other.values)][-1]
        if moment.repeats:
            between = history[history.index(moment.repeats) : at]
            moment.after_failure = any(other.result not in (None, "OK") for other in between)
            moment.anew = not moment.after_failure and moment.time - moment.repeats.time > timedelta(days=3)


def _find_rounds(station):
    place = {moment: at for at, moment in enumerate(station)}
    rounds = {moment: place[moment] - place[moment.repeats] if moment.repeats else 0 for moment in station}
    rounds = {moment: length * (length >= 8) for moment, length in rounds.items()}
    for at, moment in enumerate(station):
        sides = [[rounds[m] for m in side if not m.after_failure][:11] for side in (station[at::-1], station[at:])]
        usual = min(filter(None, (median_low(side) for side in sides if len(side) >= 5)), default=0)
        moment.anew |= 0 < usual <= 2 * rounds[moment]


def _stand_ins(station):
    retests = {
        serial: [m for m in own if m.repeats and not m.anew] for serial, own in _grouped(station, "serial").items()
    }
    needless = {serial: sum(bool(m.result) and not m.after_failure for m in own) for serial, own in retests.items()}
    usual = median_low([0, *needless.values()])
    return [
        serial for serial, own in retests.items() if needless[serial] >= 5 * (1 + usual) or (own and serial == "0000")
    ]


def _find_beginnings(by_serial, by_station):
    def is_first(station):
        serials = {moment.serial for moment in by_station[station]}
        return sum(_spoken(by_serial[serial])[0].station == station for serial in serials) > len(serials) / 2

    first_stations, candidates = set(filter(is_first, by_station)), []
    for history in map(_spoken, by_serial.values()):
        for at, moment in enumerate(history):
            if moment.anew:
                merit = {
                    history[n]: (history[n].station in first_stations, history[n].time - history[n - 1].time)
                    for n in range(history.index(moment.repeats) + 1, at + 1)
                }
                candidates.append((max(reversed(merit), key=merit.get), moment.time - moment.repeats.time))
    aways = [away for start, away in candidates if start.station in first_stations]
    for start, away in candidates:
        start.begins |= start.station in first_stations or bool(aways and 2 * away >= median(aways))


def _part(moments):
    verdicts, values, retested = {}, {}, set()
    for moment in moments:
        if moment.result and moment.station in verdicts:
            retested.add(moment.station)
        elif moment.result:
            verdicts[moment.station] = moment.result
        prefix = f"{moment.station}." if moment.station else ""
        own = {} if moment.station in retested else {prefix + name: value for name, value in moment.values.items()}
        values = own | moment.measured | values
    return moments[0].serial, verdicts, values
