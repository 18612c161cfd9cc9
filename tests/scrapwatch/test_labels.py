import pytest
from msgspec.structs import replace

from analysis.causes.rates import rate
from analysis.findings import Condition, Defect, Driver
from analysis.incident import CodeWatch, Watch
from scrapwatch.engine.board import Line
from scrapwatch.engine.line_report import LineReport
from scrapwatch.metrics.catalogue import CAUSE_INFO, CAUSE_UPSTREAM, SCRAP_JUMP
from scrapwatch.metrics.findings import SHOWN_CODES, finding_samples
from tests.scrapwatch.incidents import incident_of
from tests.scrapwatch.lines import START

NAMED = ["coil.carrier", "heater.nest", "slot"]
UNNAMED = ["winding.wire_lot", "press.lot.id", "BatchNo"]


@pytest.mark.parametrize("feature", NAMED + UNNAMED)
def test_a_carrier_is_named_in_a_label_and_a_lot_never(feature):
    watch = Watch(end=START, incidents=(incident_of(Condition(feature=feature, levels=("17",))),))
    samples = finding_samples(Line("line", report=LineReport(watch=watch)))
    [bad] = [labels[-1] for metric, labels, _ in samples if metric is CAUSE_INFO]
    assert bad == ("17" if feature in NAMED else "some values")


def test_a_rare_codes_jump_is_shown_however_many_codes_are_more_frequent():
    def state(code, failed, jumped=False):
        defect = Defect(code=code, status="nothing found", station=None, failed=failed, passed=9000)
        return {code: CodeWatch(defect=defect, jumped=jumped)}

    codes = state("jumped", 9, jumped=True) | state("calm", 9)
    for number in range(SHOWN_CODES):
        codes |= state(str(number), 20)
    samples = finding_samples(Line("line", report=LineReport(watch=Watch(end=START, codes=codes))))
    shown = {labels[-1]: value for metric, labels, value in samples if metric is SCRAP_JUMP}
    assert shown["jumped"] == 1
    assert "calm" not in shown


@pytest.mark.parametrize(
    ("span", "told"), [("", ""), (", since part 40", ""), (", from part 40 until part 90", " at an earlier time")]
)
def test_a_chain_says_that_a_driver_has_ended(span, told):
    mould = Condition(feature="mould", levels=("7",))
    driver = Driver(("mould",), "strong", f"mould 7{span}: 9 of 10 have it", (mould,), rate(9, 10), rate(1, 90))
    own = incident_of(Condition(feature="speed", above=3))
    watch = Watch(end=START, incidents=(replace(own, cause=replace(own.cause, upstream=(driver,))),))
    samples = finding_samples(Line("line", report=LineReport(watch=watch)))
    assert [labels[-1] for metric, labels, _ in samples if metric is CAUSE_UPSTREAM] == [f"mould (7){told}"]
