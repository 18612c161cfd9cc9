"""Which component is in which part. docs/components-and-conditions.md has the rules in words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from analysis.columns import moments
from analysis.parts.assembly import Parts
from analysis.parts.history import LINE_SEPARATOR, OK, History
from analysis.parts.identity import STAND_IN_RUNS, STAND_IN_WORDS

CLOCKS_APART = np.timedelta64(1, "D")  # two lines' clocks may be in different zones
NEVER = np.datetime64("9999-01-01", "us")


def links_of(line: str, parts: Parts, history: History, made: Mapping[str, Parts]) -> pd.DataFrame:
    """A row for each component that a part's records name, in order of time. `made` holds the components' lines.

    `row` is the part's, and `source` the component's among the parts of its `line`, or -1 where it is unknown.
    `fitted` marks the one in each `role` at the part's verdict, and `counts` those of them whose values the part gets.
    """
    links = pd.concat(_named(parts, history)).sort_values("time", kind="stable", ignore_index=True)
    time, rows = moments(links["time"]), links["row"].to_numpy()
    source = np.full(len(links), -1)
    for name, own in links.groupby("line").indices.items():
        if name in made:
            source[own] = sources(made[name], links["part"].take(own), time[own] if parts.timed else None)
    itself = (links["line"] == line) & (links["part"] == parts.ids.array.take(rows))
    links = links.assign(source=np.where(itself, -1, source), itself=itself)

    in_time = time <= judged_at(parts)[rows]
    last_in_time = ~links[in_time].duplicated(["row", "role"], keep="last").reindex(links.index, fill_value=True)
    links["fitted"] = last_in_time | (~in_time & ~links.duplicated(["row", "role"]))
    # A scanner that is stuck would make hundreds of parts out of one component's values.
    known = links[links["fitted"] & (links["source"] >= 0)]
    first_in = known.groupby(["line", "source"])["row"].transform("first")
    links["counts"] = (known["row"] == first_in).reindex(links.index, fill_value=False)
    return links


def _named(parts: Parts, history: History) -> Iterator[pd.DataFrame]:
    """As last corrected."""
    for station, sheet in history.sheets.items():
        for role, cells in () if sheet.components is None else sheet.components.items():
            own = pd.DataFrame({"row": parts.record_rows[station], "time": sheet.records["time"], "named": cells})
            own = own[cells.notna() & (own["row"] >= 0)].drop_duplicates(["row", "time"], keep="last")
            named = own.pop("named")
            line, serial = (
                named.str.replace(cut, "", regex=True) for cut in (f"{LINE_SEPARATOR}.*", f".*{LINE_SEPARATOR}")
            )
            yield own.assign(station=station, role=role, line=line, part=serial)


def sources(made: Parts, serials: pd.Series, times: np.ndarray | None) -> np.ndarray:
    """The row of the part that each serial meant at its time, or -1: the last that had it by then."""
    numbers, names = pd.factorize(made.ids)
    wanted = names.get_indexer(serials)
    stand_in = np.append(names.str.fullmatch(STAND_IN_WORDS, case=False), True)
    stand_in[:-1] |= names.str.fullmatch(STAND_IN_RUNS, case=False) & (
        np.bincount(wanted + 1, None, len(stand_in))[1:] > 1
    )
    first_seen = moments(made.time)
    times = times if times is not None and made.timed else np.full(len(serials), NEVER)
    order = np.argsort(times, kind="stable")
    asked = pd.DataFrame({"serial": wanted[order], "time": times[order]})
    known = pd.DataFrame({"serial": numbers, "time": first_seen, "row": np.arange(len(made))})
    before, after = (
        pd.merge_asof(asked, known, on="time", by="serial", direction=side, tolerance=reach)["row"]
        for side, reach in (("backward", None), ("forward", pd.Timedelta(CLOCKS_APART)))
    )
    rows = np.empty(len(serials), dtype=int)
    rows[order] = before.fillna(after).fillna(-1).to_numpy(dtype=int)
    return np.where(stand_in[wanted], -1, rows)


def judged_at(parts: Parts) -> np.ndarray:
    """Each part's first failure, or else its last verdict. What came later is rework, and caused nothing."""
    verdicts, time = parts.verdicts, np.full(len(parts), NEVER)
    failures = verdicts[verdicts["code"] != OK]
    for times in (verdicts.groupby("row")["time"].max(), failures.groupby("row")["time"].min()):
        time[times.index] = moments(times)
    return time


def faults_of(links: pd.DataFrame, parts: Parts, looped: np.ndarray) -> Iterator[str]:
    """`looped` marks the links whose component holds, somewhere within it, the very part that it is in."""
    known, circular = links["source"] >= 0, links["itself"] | looped
    swapped = links.drop_duplicates(["row", "role", "line", "part"]).duplicated(["row", "role"])
    for which, what in (
        (links["fitted"] & ~known & ~circular, "a component of which there is no record"),
        (links["fitted"] & known & ~links["counts"], "a component that an earlier part names too"),
        (circular, "a component that is or contains the part itself, which is not followed"),
        (swapped.reindex(links.index, fill_value=False), "a second component in place of the first"),
    ):
        if which.any():
            count, first = links.loc[which, "row"].nunique(), links[which].iloc[0]
            example = f"{parts.ids[first['row']]} names {first['role']} {first['part']} of line {first['line']}"
            yield (
                f"1 part names {what}: {example}" if count == 1 else f"{count:,} parts name {what}: for one, {example}"
            )
