"""The answer for each error code of a set of parts."""

from collections.abc import Sequence

from analysis.causes.bursts import burst_of
from analysis.causes.conclusions import Alphas, enough_failures, findings_of
from analysis.causes.describe import describe
from analysis.findings import Cause, Defect, Lead, Status
from analysis.options import Method, Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import FEWEST_FAILURES, Dataset, Datasets
from analysis.progress import Progress, silent
from analysis.ranking.leads import pooled, rank_leads

ONE_LOOK = Alphas(strong=0.02, time_linked=0.03, shares=(0.6, 0.2, 0.2))
MOST_TIMES = 10
FEW_FAILURES = 15  # with fewer, only a near-certain cause could show, so finding nothing says little


def find_causes(
    parts: Parts, options: Options, progress: Progress = silent, methods: Sequence[Method] = ()
) -> tuple[Defect, ...]:
    """The codes with the most failures come first. `methods` rank together, in place of the options' one."""
    methods = list(dict.fromkeys(methods or [options.method]))
    defects, datasets, alphas = [], Datasets(parts, options), _alphas(options)
    known = datasets.failures
    for done, code in enumerate(known):
        progress(f"code {code}: causes", 2 * done, 2 * len(known))
        data = datasets.of(code)
        causes = [describe(data, finding) for finding in findings_of(data, alphas)]
        progress(f"code {code}: ranking", 2 * done + 1, 2 * len(known))
        leads = pooled([rank_leads(data, method) for method in methods])
        defects.append(defect_of(data, causes, leads, " and ".join(methods)))
    return tuple(sorted(defects, key=lambda defect: -defect.failed))


def _alphas(options: Options) -> Alphas:
    """Whoever allows more false alerts than usual, or fewer, gets as many times more or fewer from a file."""
    times = min(options.false_alerts_per_month / Options().false_alerts_per_month, MOST_TIMES)
    return Alphas(ONE_LOOK.strong * times, ONE_LOOK.time_linked * times, ONE_LOOK.shares)


def defect_of(data: Dataset, causes: Sequence[Cause], leads: tuple[Lead, ...], method: str | None) -> Defect:
    failed = int(data.failed.sum())
    return Defect(
        code=data.code,
        status=_status(data, causes),
        station=data.station,
        failed=failed,
        passed=len(data.failed) - failed,
        defining=data.defining,
        causes=tuple(sorted(causes, key=lambda cause: (cause.evidence != "strong", -cause.scrap_share))),
        ranking=tuple(name for lead in leads for name in lead.features),
        leads=leads,
        method=method if leads else None,
        left_out=data.left_out,
        cluster=None if causes else burst_of(data),
    )


def _status(data: Dataset, causes: Sequence[Cause]) -> Status:
    if causes:
        return "causes found"
    if data.failed.all() or (data.features.empty and not 0 < data.failed.sum() < FEWEST_FAILURES):
        return "no data"
    return "nothing found" if enough_failures(data) and data.failed.sum() >= FEW_FAILURES else "too few failures"
