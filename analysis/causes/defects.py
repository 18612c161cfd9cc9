"""The answer for each error code of a set of parts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from analysis.causes import wording
from analysis.causes.bursts import burst_of
from analysis.causes.components import bad_batches, findings_in_own_time, in_own_time
from analysis.causes.conclusions import enough_failures
from analysis.causes.describe import dated, describe
from analysis.causes.exposure import exposed
from analysis.causes.finding import Alphas, Finding
from analysis.causes.observations import observations_of
from analysis.causes.rates import decides, rate_of
from analysis.causes.terms import Span
from analysis.causes.upstream import drivers_of
from analysis.findings import Cause, Defect, Lead, Observation, Status
from analysis.options import Method, Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import FEWEST_FAILURES, Dataset, Datasets
from analysis.parts.when import with_clock
from analysis.progress import Progress, silent
from analysis.ranking.leads import pooled, rank_leads
from analysis.vocabulary import listed

ONE_LOOK = Alphas(strong=0.02, time_linked=0.03, shares=(0.6, 0.2, 0.2))
MOST_TIMES = 10
FEW_FAILURES = 15  # with fewer, only a near-certain cause could show, so finding nothing says little


def find_causes(
    parts: Parts, options: Options, progress: Progress = silent, methods: Sequence[Method] = ()
) -> tuple[Defect, ...]:
    """The codes with the most failures come first. `methods` rank together, in place of the options' one."""
    methods = list(dict.fromkeys(methods or [options.method]))
    defects, datasets, alphas = [], Datasets(parts, options), _alphas(options)
    known, clocked = datasets.failures, with_clock(parts, options)
    for done, code in enumerate(known):
        progress(f"code {code}: causes", 2 * done, 2 * len(known))
        ranking = partial(progress, f"code {code}: ranking", 2 * done + 1, 2 * len(known))
        defects.append(_answer(datasets.of(code), clocked, alphas, methods, ranking))
    return tuple(sorted(defects, key=lambda defect: -defect.failed))


def _answer(
    data: Dataset, clocked: Parts, alphas: Alphas, methods: list[Method], ranking: Callable[[], None]
) -> Defect:
    """A function of its own, so that one code's large data set is let go before the next is made."""
    causes = _causes(searched := data.with_clock(clocked), alphas)
    ranking()
    leads = pooled([rank_leads(data, method) for method in methods])
    return defect_of(data, causes, leads, listed(methods, most=len(methods)), observations_of(searched, causes))


def _causes(data: Dataset, alphas: Alphas) -> list[Cause]:
    shown: list[tuple[Dataset, Finding, Span]] = []
    decided = np.zeros(len(data.failed), dtype=bool)
    for finding in findings_in_own_time(data, alphas):
        as_made, order = in_own_time(data, finding.features[0])
        span, own, others = dated(as_made, finding, decided[order])
        # It may matter in some stretch, or beside some level, but a cause must fail more than all the rest.
        if own.low > others.share:
            inside = exposed(data.features, finding.conditions)
            decided |= inside & decides(inside, data.failed)
            shown.append((as_made, finding, span))
    causes: list[Cause] = []
    for as_made, finding, span in shown:
        cause = describe(as_made, finding, span, [other.conditions for _, other, _ in shown])
        upstream, overlap = drivers_of(data, cause.conditions), _overlap(data, cause, causes)
        causes.append(replace(cause, upstream=upstream, overlap=overlap))
    return causes


def _overlap(data: Dataset, cause: Cause, earlier: list[Cause]) -> str | None:
    inside = exposed(data.features, cause.conditions)
    for other in earlier:
        rest = ~exposed(data.features, other.conditions)
        if decides(~rest, data.failed) and 0 < 2 * data.failed[inside & rest].sum() < data.failed[inside].sum():
            own, others = (wording.counts(rate_of(data.failed[rows & rest])) for rows in (inside, ~inside))
            return (
                f"Most of these failures also have {wording.bad_values(other.conditions)}. "
                f"Without those parts, {own} failed, against {others}"
            )
    return None


def _alphas(options: Options) -> Alphas:
    """Whoever allows more false alerts than usual, or fewer, gets as many times more or fewer from a file."""
    times = min(options.false_alerts_per_month / Options().false_alerts_per_month, MOST_TIMES)
    return Alphas(ONE_LOOK.strong * times, ONE_LOOK.time_linked * times, ONE_LOOK.shares)


def defect_of(
    data: Dataset,
    causes: Sequence[Cause],
    leads: tuple[Lead, ...],
    method: str | None,
    observations: tuple[Observation, ...] = (),
) -> Defect:
    failed = int(data.failed.sum())
    return Defect(
        code=data.code,
        status="nothing proven" if observations and not causes else _status(data, causes),
        station=data.station,
        failed=failed,
        passed=len(data.failed) - failed,
        defining=data.defining,
        causes=tuple(sorted(causes, key=lambda cause: (cause.evidence != "strong", -cause.scrap_share))),
        ranking=tuple(name for lead in leads for name in lead.features),
        leads=leads,
        method=method if leads else None,
        left_out=data.left_out,
        observations=observations,
        cluster=None if causes else "; and ".join(filter(None, [burst_of(data), *bad_batches(data)])) or None,
    )


def _status(data: Dataset, causes: Sequence[Cause]) -> Status:
    if causes:
        return "causes found"
    if data.failed.all() or (data.features.empty and not 0 < data.failed.sum() < FEWEST_FAILURES):
        return "no data"
    return "nothing found" if enough_failures(data) and data.failed.sum() >= FEW_FAILURES else "too few failures"
