"""What differs between two groups of parts."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.causes.wording import percent
from analysis.contrast.features import LARGEST
from analysis.contrast.results import Contrast, Difference, MeanChange, RateChange
from analysis.vocabulary import listed
from scrapwatch.wording.blocks import Block, Section, TableBlock, Text
from scrapwatch.wording.causes import left_out
from stream.names import counted

DRIFTING_SHOWN = 8
SIDES = ("among these", "among those")
DRIFTING = "Also apart, but not beyond drift"
WHY_DRIFTING = "The parts do differ in these values, but drift over time could bring about as much."
CAVEAT = "A difference is not yet a cause: it says where to look."


class Labels(NamedTuple):
    these: str
    those: str


def contrast_report(found: Contrast, labels: Labels) -> list[Section]:
    sides = [
        Text(f"{name}: {label}, {parts:,} parts")
        for name, label, parts in zip(("These", "Those"), labels, found.parts, strict=True)
    ]
    sections = [
        Section("What differs", summary(found), [*sides, Text(method(found), "faint"), *_numbered(found.differences)])
    ]
    if found.drifting:
        shown, more = found.drifting[:DRIFTING_SHOWN], found.drifting[DRIFTING_SHOWN:]
        rest = [Text(f"And {listed([own.features[0] for own in more], most=DRIFTING_SHOWN)}.")] if more else []
        sections.append(
            Section(
                DRIFTING, counted(len(found.drifting), "value"), [Text(WHY_DRIFTING, "faint"), *_numbered(shown), *rest]
            )
        )
    if found.rates:
        table = TableBlock(rate_head(found.rates), [rate_row(own) for own in found.rates], 5)
        sections.append(
            Section(
                "Scrap",
                rate_summary(found.rates[0]),
                [Text(rate_sentence(found.rates[0])), *[table] * (len(found.rates) > 1)],
            )
        )
    if found.measures:
        sections.append(
            Section(
                "Measures", counted(len(found.measures), "value"), [Text(mean_sentence(own)) for own in found.measures]
            )
        )
    closing = [*map(left_out, found.left_out), *[Text(CAVEAT, "faint")] * bool(found.differences or found.drifting)]
    return [*sections, Section(blocks=closing)] if closing else sections


def summary(found: Contrast) -> str:
    count = sum(len(own.features) for own in found.differences)
    differ = "differs" if count <= 1 else "differ"
    return f"{count or 'none'} of {counted(found.features, 'value')} {differ} by more than chance and drift"


def method(found: Contrast) -> str:
    how = "They were made side by side, so parts from the same hours are compared."
    if not found.side_by_side:
        how = "They were made at different times, so each gap is weighed against how far that value drifts by itself."
    sampled = f" The values were tested on a sample of {found.compared[0]:,} and {found.compared[1]:,} parts."
    return how + sampled * (found.compared != found.parts)


def sentence(own: Difference) -> str:
    name, *twins = own.features
    first, second = figures(own)
    way = "higher" if own.size > 0 else "lower"
    if own.aspect == "share":
        told = f"{name} is {own.level} in {first} of these, against {second} of those"
    elif own.aspect == "recorded":
        told = f"{name} is recorded for {first} of these, against {second} of those"
    elif own.aspect == "spread":
        way = "more" if own.size > 0 else "less"
        told = f"{name} scatters {way} in these: its standard deviation is {first}, against {second}"
    else:
        measure = "averages" if own.aspect == "mean" else "has a median of"
        told = f"{name} {measure} {first} in these, against {second} in those"
        told += (
            f": {size(own)[1:]} standard deviations {way}"
            if abs(own.size) < LARGEST and own.at_the_same_time is None
            else ""
        )
    if own.at_the_same_time is not None:
        told += f". It is {at_the_same_time(own)}"
    return told + f". {listed(twins, most=6)} {'goes' if len(twins) == 1 else 'go'} with it" if twins else told


def aspect(own: Difference) -> str:
    names = {"mean": "average", "spread": "standard deviation", "recorded": "parts with a value"}
    return f"share of {own.level}" if own.aspect == "share" else names.get(own.aspect, own.aspect)


def at_the_same_time(own: Difference) -> str:
    gap = abs(own.at_the_same_time or 0)
    amount = (
        f"{points(gap, sign=False)} points" if own.aspect in ("share", "recorded") else f"{gap:,.{_decimals(gap)}f}"
    )
    return f"{amount} {'higher' if own.size > 0 else 'lower'} among parts made at the same time"


def size(own: Difference) -> str:
    return "no overlap" if abs(own.size) >= LARGEST else f"{own.size:+.{1 if abs(own.size) >= 0.1 else 2}f}"


def figures(own: Difference) -> tuple[str, str]:
    """With enough digits to show the gap."""
    first, second = own.values
    if own.aspect in ("share", "recorded"):
        return percent(first), percent(second)
    decimals = _decimals(first - second or first) if first % 1 or second % 1 else 0
    return f"{first:,.{decimals}f}", f"{second:,.{decimals}f}"


def rate_summary(own: RateChange, sides: Sequence[str] = SIDES) -> str:
    if not own.clear:
        return "no clear difference" if own.interval else "too few parts to tell"
    return f"{'higher' if own.interval and own.interval[0] > 0 else 'lower'} {sides[0]}, by more than chance and drift"


def rate_sentence(own: RateChange, sides: Sequence[str] = SIDES) -> str:
    code = f" with code {own.code}" if own.code else ""
    these, those = (
        f"{failed:,} of {parts:,} parts ({percent(failed / parts)})"
        for failed, parts in zip(own.failed, own.parts, strict=True)
    )
    told = f"{these} failed{code} {sides[0]}, against {those} {sides[1]}: {points(own.change)} percentage points"
    if own.interval:
        told += f" (95% interval {interval(own)}, allowing for drift)"
    if own.mix:
        rest = points(own.change - own.mix.change)
        told += f". The mix of {own.mix.feature} accounts for {points(own.mix.change)}, which leaves {rest}"
    return f"{told}."


def mean_sentence(own: MeanChange, sides: Sequence[str] = SIDES) -> str:
    decimals = _decimals((own.interval[1] - own.interval[0]) / 2 if own.interval else own.change)
    these, those = (
        f"{mean:,.{decimals}f} in {parts:,} parts" for mean, parts in zip(own.means, own.parts, strict=True)
    )
    told = f"{own.feature} averages {these} {sides[0]}, against {those} {sides[1]}: {own.change:+,.{decimals}f}"
    if own.interval:
        told += (
            f" (95% interval {own.interval[0]:+,.{decimals}f} to {own.interval[1]:+,.{decimals}f}, allowing for drift)"
        )
    return f"{told}."


def rate_head(rates: Sequence[RateChange], sides: Sequence[str] = ("These", "Those")) -> list[str]:
    return ["Code", *sides, "Change", "95% interval", *["Of that, mix"] * bool(rates[0].mix)]


def rate_row(own: RateChange) -> list[str]:
    counts = (f"{failed:,} ({percent(failed / parts)})" for failed, parts in zip(own.failed, own.parts, strict=True))
    return [
        own.code or "Any code",
        *counts,
        points(own.change),
        interval(own),
        *([points(own.mix.change)] if own.mix else []),
    ]


def interval(own: RateChange) -> str:
    return " to ".join(map(points, own.interval)) if own.interval else "too few parts"


def points(change: float, *, sign: bool = True) -> str:
    """A change of rate in percentage points."""
    text = f"{100 * change:{'+' * sign}.{1 if abs(change) >= 0.01 else 2}f}"
    return text if float(text) else "0"


def _decimals(gap: float) -> int:
    return min(max(1 - math.floor(math.log10(abs(gap))), 0), 12) if gap else 0


def _numbered(differences: Sequence[Difference]) -> Iterator[Block]:
    return (Text(f"{number}. {sentence(own)}.") for number, own in enumerate(differences, start=1))
