"""The data set of one error code: the parts that met its check, with what was known of them by then."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from analysis.columns import is_category, moments
from analysis.errors import AnalysisError
from analysis.features import Features, array_of
from analysis.findings import LeftOut
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.cohort import Cohort, find_cohort
from analysis.parts.consequences import find_consequences
from analysis.parts.defining import find_defining, separates
from analysis.parts.history import OK, WHOLE_PART
from analysis.parts.leaks import NEARLY_ALL, Gaps, find_gaps, gives_away, more_often
from analysis.parts.route import Route, find_route
from analysis.parts.sorting import shuffled, sorted_by
from analysis.parts.ties import untied
from analysis.parts.unusable import is_constant, is_identifier, numbers_things, restates_verdict
from analysis.parts.verdicts import Verdicts
from analysis.parts.when import CLOCK_FEATURES, SINCE_CHANGEOVER, SINCE_STOP

FEWEST_FAILURES = 5  # that a search needs, and as many good parts


@dataclass(frozen=True)
class Dataset:
    """A row for each part that failed the check or is known to have passed it, in order of time.

    `time` and `features` count those rows from 0.
    """

    code: str
    station: str | None  # of the check, where that is known
    rows: np.ndarray  # in Parts
    time: pd.Series  # of the check
    features: Features  # those that could be a cause, by name
    failed: np.ndarray
    stations: Mapping[str, str]  # of these and the defining features; WHOLE_PART where nothing says
    defining: tuple[str, ...]
    left_out: tuple[LeftOut, ...]  # an entry without features is about parts
    timed: bool
    steps: Mapping[str, float] = field(default_factory=dict)  # each station's place along the line
    ordered: bool = True  # false where the rows came sorted, and were shuffled
    conditions: frozenset[str] = frozenset()  # the features that are readings by time
    assemblies: Parts | None = None  # all the parts, where they have components
    in_time_of: str = ""  # the component whose making orders the rows and gives `time`, in place of the check

    def path_of(self, feature: str) -> str:
        """The component that it is of, such as `stator/`. Empty for the parts' own."""
        return self.assemblies.components.paths.get(feature, "") if self.assemblies else ""

    def take(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.failed):
            return self
        time, features = self.time.take(rows).reset_index(drop=True), self.features.only(rows)
        return replace(self, rows=self.rows[rows], time=time, features=features, failed=self.failed[rows])

    def with_clock(self, clocked: Parts) -> Self:
        """With those features of the clock that differ among its parts."""
        names = [name for name in CLOCK_FEATURES if name in clocked.features and name not in self.stations]
        names = [name for name in names if self.ordered or name not in (SINCE_STOP, SINCE_CHANGEOVER)]
        clock = Features.of(clocked.features[names]).only(self.rows)
        varied = [name for name, column in clock.items() if not is_constant(column.dropna())]
        return replace(self, features=self.features | clock[varied])


def codes(parts: Parts) -> list[str]:
    """The error codes that any part has, in order."""
    return sorted(set(parts.verdicts["code"].unique()) - {OK})


def dataset(parts: Parts, code: str, options: Options) -> Dataset:
    """Raises AnalysisError for a code that no part has. Names in `options` that match nothing are passed over."""
    if code not in (known := codes(parts)):
        raise AnalysisError(f"no part has the error code {code!r}; the codes are: {', '.join(known) or 'none'}")
    return Datasets(parts, options, wanted={code}).of(code)


class Datasets:
    """The data sets of all codes, with the work that they share done once.

    A code with too few failures to search gets no features, unless it is `wanted` or the options name it. Such codes
    count as one for each station, so that a serial number in the codes costs no more than a single code does.
    """

    def __init__(self, parts: Parts, options: Options, wanted: Collection[str] = ()) -> None:
        self.parts, self.options, self.verdicts = parts, options, Verdicts.of(parts)
        self.features = Features.of(parts.features)
        counts = np.bincount(self.verdicts.code, minlength=len(self.verdicts.codes))
        self.failures = {
            code: int(count) for code, count in zip(self.verdicts.codes, counts, strict=True) if code != OK
        }
        named = {*wanted, *options.checks, *options.defining}
        self.rare = {code for code, count in self.failures.items() if count < FEWEST_FAILURES and code not in named}
        self.pooled = pooled = self.verdicts.pooling(self.rare)
        self.scrapped = pooled.parts_with(~pooled.saying(OK))
        self.good_rows = np.flatnonzero(_finished(parts, pooled) & ~self.scrapped)
        failed = {code: pooled.row[pooled.saying(code)] for code in pooled.error_codes()}
        self.gaps = _gaps_of_sent(parts, self.good_rows, failed)
        self.route = find_route(parts, pooled, self.gaps, options)
        self._pools: dict[str, tuple[Cohort, np.ndarray]] = {}

    def of(self, code: str) -> Dataset:
        return self._of_rare(code) if code in self.rare else _with_features(self, code)

    def _of_rare(self, code: str) -> Dataset:
        entries = np.flatnonzero(self.verdicts.code == self.verdicts.codes.get_loc(code))
        pool = self.pooled.codes[self.pooled.code[entries[0]]]
        if pool not in self._pools:
            cohort = find_cohort(self.parts, self.pooled, self.route, self.gaps, pool)
            self._pools[pool] = cohort, _in_order(self.parts, np.flatnonzero(~cohort.too_new), cohort.time)
        cohort, rows = self._pools[pool]
        failed = self.verdicts.parts_with(entries)
        rows = rows[(failed | cohort.passed)[rows]]
        station = self.verdicts.stations[self.verdicts.station[entries[0]]] or None
        return without_features(self.parts, code, station, rows, cohort.time[rows], failed[rows])


def without_features(
    parts: Parts, code: str, station: str | None, rows: np.ndarray, time: np.ndarray, failed: np.ndarray
) -> Dataset:
    times, features = pd.Series(pd.DatetimeIndex(time, tz="UTC")), Features({}, len(rows))
    return Dataset(code, station, rows, times, features, failed, {}, (), (), parts.timed)


def _with_features(shared: Datasets, code: str) -> Dataset:
    parts, options, route, gaps, scrapped = shared.parts, shared.options, shared.route, shared.gaps, shared.scrapped
    good_rows, scrapped_rows, known = shared.good_rows, np.flatnonzero(scrapped), shared.failures
    cohort = find_cohort(parts, shared.pooled, route, gaps, code)

    reasons = _after_check(parts, route, gaps[code], code) | dict.fromkeys(
        _named(options.ignore, parts), "ignored as asked"
    )
    columns = {name: column for name, column in parts.features.items() if name not in reasons}
    waiting = _awaiting_values({n: own for n, own in columns.items() if n not in parts.conditions}, route, cohort)
    rows = _in_order(parts, np.flatnonzero((cohort.failed | cohort.passed) & ~waiting & ~cohort.too_new), cohort.time)
    unordered = _sorted_by(parts, rows, cohort, columns)
    rows = rows[shuffled(cohort.time[rows], timed=parts.timed)] if unordered else rows
    rows = untied(rows, cohort.time, parts.features[list(columns)], cohort.failed)
    failed, never_failed = cohort.failed[rows], ~scrapped[rows]

    features, as_names = shared.features[list(columns)].only(rows), {}
    categories, paths = _named(options.categories, parts), parts.components.paths
    as_made = {path: np.argsort(moments(parts.visits[path])[rows], kind="stable") for path in set(paths.values())}
    for name, own in features.items():
        if not is_category(own) and (name in categories or numbers_things(name, own)):
            own = as_names[name] = _as_category(own)
        vouched = name in options.upstream
        if not vouched and name not in paths and restates_verdict(columns[name], good_rows, scrapped_rows, known):
            reasons[name] = "restates the verdict"
        elif is_constant(own):
            reasons[name] = "the same in every part"
        elif not vouched and (reason := gives_away(own, failed, never_failed)):
            reasons[name] = reason
        elif not vouched and is_identifier(name, own.take(as_made[paths[name]]) if name in paths else own):
            reasons[name] = "names or counts the parts"
    features = (features | Features.of(pd.DataFrame(as_names))).without(reasons)

    at_check = _at_check(parts, route, gaps, code) - {*options.upstream, *parts.conditions, *paths}
    stated = tuple(sorted(name for name in set(options.defining.get(code, ())) if name in parts.features))
    suspects = features[[name for name in features if name in at_check or name in stated]].frame()
    defining = stated if code in options.defining else _defining(suspects, features, failed, route, code)
    read = tuple(name for name in defining if name in features)
    consequences = find_consequences(suspects, failed, read, stated=code in options.defining)
    left_out = _grouped({name: reasons[name] for name in parts.features if name in reasons and name not in defining})
    left_out, defining = _grouped(consequences) + left_out, tuple(sorted({*defining, *consequences}))
    left_out += _parts_left_out(cohort, waiting & ~cohort.too_new, "lack a station's values")
    left_out += _parts_left_out(cohort, cohort.too_new, "wait for the good verdicts of the parts made with them")
    if unordered:
        left_out += (LeftOut((), f"the order of the rows, since they are sorted by {unordered}"),)
    return Dataset(
        code=code,
        station=_station(route, code, defining),
        rows=rows,
        time=pd.Series(np.sort(cohort.time[rows], kind="stable")).dt.tz_localize("UTC"),
        features=features.without(defining),
        failed=failed,
        stations={name: route.stations[name] for name in sorted({*features, *defining})},
        defining=defining,
        left_out=left_out,
        timed=parts.timed,
        steps=route.steps,
        ordered=not unordered,
        conditions=parts.conditions,
        assemblies=parts if paths else None,
    )


def _gaps_of_sent(parts: Parts, good: np.ndarray, failed: Mapping[str, np.ndarray]) -> dict[str, Gaps]:
    """A condition is there however far a part got, and many parts share its value, so it shows nothing of the route."""
    if not parts.conditions:
        return find_gaps(parts.features, good, failed)
    sent = ~parts.features.columns.isin(parts.conditions)
    places = np.where(sent, np.cumsum(sent) - 1, -1)
    found = find_gaps(parts.features.loc[:, sent], good, failed)
    return {code: Gaps(*(np.append(own, False)[places] for own in astuple(gaps))) for code, gaps in found.items()}


def _named(names: Collection[str], parts: Parts) -> list[str]:
    """A component's feature goes by the name that it has on its own line too."""
    return [*names, *(name for name, path in parts.components.paths.items() if name.removeprefix(path) in names)]


def _sorted_by(parts: Parts, rows: np.ndarray, cohort: Cohort, names: Collection[str]) -> str | None:
    features = parts.features[[] if parts.timed else list(names)].take(rows)
    return sorted_by(cohort.time[rows], features, cohort.failed[rows], timed=parts.timed)


def _finished(parts: Parts, verdicts: Verdicts) -> np.ndarray:
    """The parts that show what a full set of values looks like: those with the most stations' OK, or nearly."""
    ok = verdicts.saying(OK)
    if (whole := ok & verdicts.at(WHOLE_PART)).any():
        return verdicts.parts_with(whole)
    cleared = np.bincount(verdicts.row[ok], minlength=len(parts))
    return cleared >= np.median(cleared[cleared > 0]) if ok.any() else cleared > 0


def _after_check(parts: Parts, route: Route, gaps: Gaps, code: str) -> dict[str, str]:
    """The features that came after the check, each with how that shows."""
    step, reasons = route.step(code), {}
    for at, name in enumerate(parts.features):
        own = route.steps.get(route.stations[name])
        placed = step is not None and own is not None
        if step is not None and own is not None and own > step:
            reasons[name] = "recorded after the check"
        elif gaps.empty[at]:
            reasons[name] = "failed parts have no value"
        elif (placed and own != step) or name in parts.components.paths:
            continue  # the part got past this station, so a reading of 0 there is real, and may be the cause
        elif gaps.filled[at]:
            reasons[name] = "failed parts have a filler such as 0 or -999 in place of a value"
        elif gaps.held[at]:
            reasons[name] = "failed parts repeat the value of the part before"
    return reasons


def _awaiting_values(columns: Mapping[str, pd.Series], route: Route, cohort: Cohort) -> np.ndarray:
    """The parts without any value from a station, where that happens to failed parts more than to good ones.

    A reject is often reported at once, and its values later. Leaving such parts out, good and failed alike,
    keeps the station in the search.
    """
    by_station = defaultdict(list)
    for name, column in columns.items():
        by_station[route.stations[name]].append(column)
    waiting = np.zeros(len(cohort.failed), dtype=bool)
    failures, passes = np.flatnonzero(cohort.failed), np.flatnonzero(cohort.passed)
    for own in by_station.values():
        failed = _without_values(own, failures)
        if 0 < len(failed) <= len(failures) / 2:
            passed = _without_values(own, passes)
            usual = len(passed) <= (1 - NEARLY_ALL) * len(passes)
            if usual and more_often(len(failed), len(failures), len(passed), len(passes)):
                waiting[failed] = waiting[passed] = True
    return waiting


def _without_values(columns: list[pd.Series], rows: np.ndarray) -> np.ndarray:
    for column in columns:
        if len(rows):
            rows = rows[pd.isna(array_of(column).take(rows))]
    return rows


def _in_order(parts: Parts, rows: np.ndarray, time: np.ndarray) -> np.ndarray:
    if (time[rows] == parts.time.to_numpy(dtype=time.dtype)[rows]).all():
        return rows
    rows = rows[np.argsort(time[rows], kind="stable")]
    same = time[rows][1:] == time[rows][:-1]
    if same.any():
        tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        by_name = rows[tied][parts.ids.iloc[rows[tied]].argsort().to_numpy()]
        rows[tied] = by_name[np.argsort(time[by_name], kind="stable")]
    return rows


def _as_category(column: pd.Series) -> pd.Series:
    levels, values = pd.factorize(column)
    labels, of_value = np.unique([f"{value:.15g}" for value in values], return_inverse=True)
    return pd.Series(pd.Categorical.from_codes(np.append(of_value, -1)[levels], pd.Index(labels, dtype="str")))


def _at_check(parts: Parts, route: Route, gaps: Mapping[str, Gaps], code: str) -> set[str]:
    """The features that the check may have measured itself."""
    own = gaps[code]
    earlier = np.zeros(len(own.read), dtype=bool)
    for other in gaps.values():
        # What parts sorted out sooner already had cannot come from this check.
        if (other.lacked & other.usual & own.read).sum() > (own.lacked & own.usual & other.read).sum():
            earlier |= other.read
    checks = route.checks[code]
    return {
        name
        for name, before in zip(parts.features, earlier, strict=True)
        if route.stations[name] in checks or (not before and (not checks or route.stations[name] == WHOLE_PART))
    }


def _defining(own: pd.DataFrame, features: Features, failed: np.ndarray, route: Route, code: str) -> tuple[str, ...]:
    """`own` holds the features that the check may have measured itself."""
    categories = [name for name, kind in features.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]
    measurements = own[sorted(set(own).difference(categories))]
    found = find_defining(measurements, features[categories].frame(), failed, at_check=len(route.checks[code]) == 1)
    # A code that is named after a measurement needs no more proof than that its failed parts are outside the good ones.
    namesakes = [name for name in measurements if code in (name, name.removeprefix(f"{route.stations[name]}."))]
    return tuple(sorted({*found, *(name for name in namesakes if separates(measurements[name], failed))}))


def _station(route: Route, code: str, defining: tuple[str, ...]) -> str | None:
    checks = route.checks[code]
    likely = set(checks) if len(checks) == 1 else {route.stations[name] for name in defining}.intersection(checks)
    return likely.pop() if len(likely) == 1 else None


def _parts_left_out(cohort: Cohort, which: np.ndarray, why: str) -> tuple[LeftOut, ...]:
    failed, passed = np.count_nonzero(which & cohort.failed), np.count_nonzero(which & cohort.passed)
    return (LeftOut((), f"{failed:,} failed and {passed:,} good parts {why}"),) if failed or passed else ()


def _grouped(reasons: Mapping[str, str]) -> tuple[LeftOut, ...]:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    return tuple(LeftOut(tuple(names), reason) for reason, names in sorted(by_reason.items()))
