import pytest

from analysis.causes.rates import rate
from analysis.findings import Cause, Condition
from analysis.incident import Incident, Watch
from scrapwatch.metrics.catalogue import CAUSE_INFO
from scrapwatch.metrics.findings import finding_samples
from scrapwatch.service.board import Line
from scrapwatch.service.report import Report
from tests.scrapwatch.lines import START

NAMED = ["coil.carrier", "heater.nest", "slot"]
UNNAMED = ["winding.wire_lot", "press.lot.id", "BatchNo"]


@pytest.mark.parametrize("feature", NAMED + UNNAMED)
def test_a_carrier_is_named_in_a_label_and_a_lot_never(feature):
    conditions = (Condition(feature=feature, levels=("17",)),)
    rest = {"exposed": rate(5, 9), "others": rate(1, 99), "scrap_share": 1, "since": None, "own_station": False}
    cause = Cause(features=(feature,), evidence="strong", sentence="", conditions=conditions, **rest)
    watch = Watch(end=START, incidents=(Incident(id="a", code="A", feature=feature, cause=cause, opened=START),))
    samples = finding_samples(Line("line", report=Report(watch=watch)))
    [bad] = [labels[-1] for metric, labels, _ in samples if metric is CAUSE_INFO]
    assert bad == ("17" if feature in NAMED else "some values")
