"""An error code's answer."""

from collections.abc import Iterator, Mapping, Sequence

from analysis.causes import wording
from analysis.causes.rates import DECISIVE
from analysis.compare.results import Comparison
from analysis.findings import Cause, Defect, Driver, Lead, LeftOut
from analysis.parts.consequences import OF_THE_TEST, UNDECIDED
from analysis.vocabulary import PLANT_WORDS, listed, words
from scrapwatch.wording.blocks import Block, CauseBlock, RankingBlock, Section, Text

LEADS_SHOWN = 5
NAMES_SHOWN = 8
LEVELS_SHOWN = 10
EVIDENCE = {
    "strong": "it holds among parts made at about the same time, given the other causes.",
    "time-linked": "it changes slowly and the scrap changed with it, but so may anything else from that time.",
}
CAVEAT = "A cause here is an association in the records. Confirm it on the line."


def causes_report(lines: Mapping[str, Sequence[Defect]], *, judged: bool) -> list[Section]:
    """`judged` says that some part has a verdict."""
    defects = [(line if len(lines) > 1 else None, defect) for line, own in lines.items() for defect in own]
    if not defects:
        return [Section(blocks=[Text(no_codes(judged))])]
    first, *others = [defect.left_out for _, defect in defects]
    shared = [entry for entry in first if others and all(entry in own for own in others)]
    shared = [entry for entry in shared if set(entry.features).isdisjoint(defects[0][1].defining)]
    sections = [
        Section(code_title(own, line), checked(own), [*_findings(own), *no_cause(own), *search_notes(own, shared)])
        for line, own in defects
    ]
    closing = [left_out(entry, "Left out of every code") for entry in shared]
    if used := {cause.evidence for _, defect in defects for cause in defect.causes}:
        closing += [Text(f"{name}: {meaning}") for name, meaning in EVIDENCE.items() if name in used] + [Text(CAVEAT)]
    return [*sections, Section(blocks=closing)] if closing else sections


def no_codes(judged: bool) -> str:
    return "No part has an error code." if judged else "No data: no part has a verdict. Name it with --outcome."


def code_title(result: Defect | Comparison, line: str | None) -> str:
    return f"Code {result.code}" + f" on {line}" * bool(line) + f", checked at {result.station}" * bool(result.station)


def checked(result: Defect | Comparison) -> str:
    parts = result.failed + result.passed
    return f"{result.failed:,} of {parts:,} parts failed ({wording.percent(result.failed / max(parts, 1))})"


def cautions(*causes: Cause) -> Iterator[Text]:
    """For one cause, or for those that only hurt together."""
    if spells := max(cause.spells for cause in causes):
        stretches = wording.stretches(spells)
        yield Text(f"This rests on {stretches} of time. Anything else that changed with it fits too.", "note warn")
    named = {name for condition in causes[0].conditions for name in condition.features}
    for cause in causes:
        name, *others = cause.features
        if twins := [other for other in others if other not in named]:
            yield Text(f"{name} fits best, but look at its twins too: {', '.join(twins)}.", "note")
        if cause.own_station:
            yield Text(
                f"{name} is from the check's own station, so it may be a consequence of the defect.", "note warn"
            )
    if overlap := causes[0].overlap:
        yield Text(f"{overlap}.", "note")
    yield from further_back(tuple(dict.fromkeys(driver for cause in causes for driver in cause.upstream)))


def further_back(drivers: Sequence[Driver], opening: str = "Further back") -> Iterator[Text]:
    """Each link of a chain, followed by those behind it."""
    for driver in drivers:
        twins = f" Or one of its twins: {', '.join(driver.features[1:])}." * (len(driver.features) > 1)
        yield Text(f"{opening}, {driver.sentence} [{driver.evidence}].{twins}", "note")
        yield from further_back(driver.upstream, "Behind that")


def no_cause(defect: Defect) -> Iterator[Text]:
    if defect.status == "nothing found":
        shown = "no recorded value is shown to go with these failures by more than chance or timing"
        yield Text(f"Nothing found: {shown}. The cause may be something that is not recorded.", "note")
    elif defect.status == "nothing proven":
        yield Text("No cause is proven, but the failure rates do differ.", "note")
    elif defect.status == "too few failures":
        few, name = min((defect.failed, "failures"), (defect.passed, "good parts"))
        yield Text(f"Too few {name} to tell: only a near-certain cause could show in {few}.", "note")
    elif defect.status == "no data":
        lack = "no value from before the check is left to search" if defect.passed else "no part passed this check"
        yield Text(f"No data: {lack}.", "note")
    if defect.cluster:
        yield Text(f"The failures cluster: {defect.cluster}.", "note warn")


def leads(defect: Defect) -> list[Lead]:
    """Without those that are told as causes."""
    named = {name for cause in defect.causes for name in cause.features}
    return [lead for lead in defect.leads if lead.importance > 0 and named.isdisjoint(lead.features)][:LEADS_SHOWN]


def search_notes(defect: Defect, told: Sequence[LeftOut] = ()) -> Iterator[Block]:
    for own in defect.observations:
        alike = f" The same goes for {listed(own.features[1:], most=NAMES_SHOWN)}." * (len(own.features) > 1)
        yield Text(f"Not proven, {own.sentence}. Why: {own.reason}.{alike}", "note")
    if scores := {_lead_name(*lead.features): lead.importance / defect.leads[0].importance for lead in leads(defect)}:
        yield RankingBlock(f"Unproven leads, by {defect.method} ranking", scores)
    yield from set_aside(defect, told)


def set_aside(result: Defect | Comparison, told: Sequence[LeftOut] = ()) -> Iterator[Text]:
    follow = [entry for entry in result.left_out if entry.features and set(entry.features) <= set(result.defining)]
    if own := [name for name in result.defining if not any(name in entry.features for entry in follow)]:
        yield Text(f"The check's own measurements, which define the code and are no cause: {', '.join(own)}")
    yield from (Text(f"Set apart, {entry.reason}: {', '.join(entry.features)}") for entry in follow)
    # A code that is named after its measurement leaves no doubt.
    doubted = [name for name in own if result.code not in name]
    if doubted := doubted + [name for one in follow if one.reason in (UNDECIDED, OF_THE_TEST) for name in one.features]:
        yield Text(
            f"The records cannot tell for certain that {listed(doubted, 'or')} comes from the check. If it was known "
            "before, it may itself be the cause: say so with --upstream, or in the settings.",
            "faint" if result.station else "note warn",
        )
    yield from (left_out(entry) for entry in result.left_out if entry not in (*told, *follow))


def left_out(entry: LeftOut, title: str = "Left out") -> Text:
    names = listed(entry.features, most=NAMES_SHOWN)
    return Text(f"{title}, {entry.reason}: {names}" if names else f"{title}: {entry.reason}", "faint")


def _findings(defect: Defect) -> Iterator[CauseBlock]:
    groups: dict[frozenset[object], list[Cause]] = {}
    for cause in defect.causes:
        groups.setdefault(frozenset(cause.conditions), []).append(cause)
    tabled: set[str] = set()
    for number, group in enumerate(groups.values(), start=1):
        values = wording.bad_values(group[0].conditions)
        when, _, numbers = group[0].sentence.removeprefix(values).partition(": ")
        counts, _, share = numbers.partition("; ")
        evidence = ", ".join(dict.fromkeys(cause.evidence for cause in group))
        notes = [*cautions(*group), *([] if group[0].features[0] in tabled else _level_rates(group[0]))]
        notes += _doubt(group[0]) if defect.station is None else ()
        tabled.add(group[0].features[0])
        yield CauseBlock(number, values + when, evidence, (f"{counts};", f"{share}."), notes, group[0])


def _doubt(cause: Cause) -> Iterator[Text]:
    name = cause.features[0]
    if cause.exposed.share >= DECISIVE and cause.scrap_share > 0.5 and not words(name) & {*PLANT_WORDS, "when"}:
        yield Text(
            f"The records do not say when {name} was written. If that was after the check, it only follows from the "
            "defect: leave it out with --ignore, or in the settings.",
            "note warn",
        )


def _level_rates(cause: Cause) -> Iterator[Text]:
    """So that levels which share a sentence, or have none, each show their own rate."""
    if cause.conditions[0].levels and 2 < len(cause.profile) <= LEVELS_SHOWN:
        bins = sorted(cause.profile, key=lambda own: -own.rate.share)
        rates = "; ".join(f"{wording.percent(own.rate.share)} for {own.label}" for own in bins)
        yield Text(f"Failure rates by {cause.conditions[0].feature}: {rates}.")


def _lead_name(name: str, *twins: str) -> str:
    return f"{name} (or {listed(twins, 'or', most=3)})" if twins else name
