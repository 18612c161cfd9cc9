"""What `causes` prints for people."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from analysis.causes import wording
from analysis.findings import Cause, Defect, LeftOut

WIDTH = 110
LEADS_SHOWN = 5
NAMES_SHOWN = 4
EVIDENCE = {
    "strong": "it holds among parts made at about the same time, given the other causes.",
    "time-linked": "it changes slowly and the scrap changed with it, but so may anything else from that time.",
}
CAVEAT = "A cause here is an association in the records. Confirm it on the line."


def report_text(lines: Mapping[str, Sequence[Defect]], *, judged: bool) -> str:
    """`judged` says that some part has a verdict."""
    defects = [(defect, line if len(lines) > 1 else None) for line, own in lines.items() for defect in own]
    first, *others = [defect.left_out for defect, _ in defects] or [()]
    shared = [entry for entry in first if others and all(entry in own for own in others)]
    blocks = ["\n".join(_defect(defect, line, shared)) for defect, line in defects]
    blocks += [paragraph(_left_out(entry, "Left out of every code"), "", "  ") for entry in shared]
    if not blocks:
        return "No part has an error code." if judged else "No data: no part has a verdict. Name it with --outcome."
    used = {cause.evidence for own in lines.values() for defect in own for cause in defect.causes}
    legend = [f"{name}: {meaning}" for name, meaning in EVIDENCE.items() if name in used]
    return "\n\n".join(blocks + (["\n".join([*legend, CAVEAT])] if legend else []))


def paragraph(text: str, indent: str, later: str | None = None) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if later is None else later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _defect(defect: Defect, line: str | None, told: list[LeftOut]) -> Iterator[str]:
    parts = defect.failed + defect.passed
    title = f"Code {defect.code}" + (f" on {line}" if line else "")
    title += f", checked at {defect.station}" if defect.station else ""
    yield f"{title}: {defect.failed:,} of {parts:,} parts failed ({wording.percent(defect.failed / max(parts, 1))})"
    for number, group in enumerate(_paired(defect.causes), start=1):
        yield from _cause(number, group, defect)
    notes = [*_nothing(defect), *_notes(defect), *(_left_out(e) for e in defect.left_out if e not in told)]
    yield from [""] * bool(defect.causes and notes)
    yield from (paragraph(note, "  ", "    ") for note in notes)


def _paired(causes: Sequence[Cause]) -> list[list[Cause]]:
    """Features that only hurt together are one thing to tell."""
    groups: dict[frozenset[object], list[Cause]] = {}
    for cause in causes:
        groups.setdefault(frozenset(cause.conditions), []).append(cause)
    return list(groups.values())


def _cause(number: int, group: list[Cause], defect: Defect) -> Iterator[str]:
    cause, indent = group[0], " " * 5
    values = wording.bad_values(cause.conditions)
    when, _, numbers = cause.sentence.removeprefix(values).partition(": ")
    counts, _, share = numbers.partition("; ")
    yield ""
    yield paragraph(
        f"{values}{when}  [{', '.join(dict.fromkeys(own.evidence for own in group))}]", f"  {number}. ", indent
    )
    yield paragraph(f"{counts};", indent)
    yield paragraph(f"{share}.", indent)
    if spells := max(own.spells for own in group):
        times = (
            "one stretch of time, and anything else from then fits too"
            if spells == 1
            else f"{spells} stretches of time"
        )
        yield paragraph(f"This rests on {times}.", indent)
    for own in group:
        if own.features[1:]:
            twins = ", ".join(own.features[1:])
            yield paragraph(f"Goes with {twins}; {own.features[0]} fits best.", indent)
        if own.own_station:
            caveat = f"{own.features[0]} is from the check's own station, so it may be a consequence of the defect."
            yield paragraph(caveat, indent)


def _nothing(defect: Defect) -> Iterator[str]:
    if defect.status == "nothing found":
        yield "Nothing found: no recorded value is shown to go with these failures by more than chance or timing."
    elif defect.status == "too few failures":
        few = "failures" if defect.failed <= defect.passed else "good parts"
        yield f"Too few {few} to tell: only a near-certain cause could show in {min(defect.failed, defect.passed)}."
    elif defect.status == "no data":
        lack = "no value from before the check is left to search" if defect.passed else "no part passed this check"
        yield f"No data: {lack}."


def _notes(defect: Defect) -> Iterator[str]:
    if defect.cluster:
        yield f"The failures cluster: {defect.cluster}."
    if defect.defining:
        yield f"The check's own measurements, which define the code and are no cause: {', '.join(defect.defining)}"
    named = {name for cause in defect.causes for name in cause.features}
    leads = [lead for lead in defect.leads if lead.importance > 0 and named.isdisjoint(lead.features)]
    if leads:
        names = [
            lead.features[0] + (f" (or {_some(lead.features[1:], 2)})" if lead.features[1:] else "") for lead in leads
        ]
        yield f"Unproven leads, by {defect.method} ranking: {', '.join(names[:LEADS_SHOWN])}"


def _left_out(entry: LeftOut, title: str = "Left out") -> str:
    return f"{title}, {entry.reason}: {_some(entry.features)}" if entry.features else f"{title}: {entry.reason}"


def _some(names: Sequence[str], shown: int = NAMES_SHOWN) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")
