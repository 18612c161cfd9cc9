"""Predictors in a real monitor."""

import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.scrapwatch.lines import START, message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
CYCLE = timedelta(minutes=5)
SETTINGS = '[windows]\nevery = "12h"\n[measures.Ra]\nupper = 1.7'


def cut(number, **values):
    """A part, and its measurement two hours later. Only the feed matters."""
    rng = np.random.default_rng(number)
    values = {name: rng.uniform(1, 2) for name in ("feed", "depth", "coolant")} | values
    time, roughness = START + number * CYCLE, values["feed"] * rng.lognormal(0, 0.02)
    measurement = message(f"M{number}", time + timedelta(hours=2), measured={"Ra": roughness})
    return message(f"M{number}", time, values=values), measurement


def predictions(monitor):
    return {row["part"]: row for row in monitor.get("/api/predictions?limit=1000")["predictions"]}


def test_parts_are_predicted_flagged_and_joined_to_late_measurements_across_a_restart(tmp_path):
    with Monitor(tmp_path, SETTINGS) as monitor:
        monitor.post([payload for number in range(120) for payload in cut(number)])
        eventually(lambda: monitor.metric("scrapwatch_quality_skill", measure="Ra"), seconds=240)
        assert monitor.metric("scrapwatch_quality_feature_importance", feature="feed")[0].value > 0.99
        cause = {"line": "a", "code": "Ra out of tolerance", "feature": "feed", "evidence": "strong"}
        assert [sample.labels for sample in monitor.metric("scrapwatch_cause_active")] == [cause]
        trained = monitor.metric("scrapwatch_quality_trained_timestamp_seconds")

        monitor.kill()
        monitor.start()
        cuts = [cut(150, feed=1.2), cut(151, feed=1.9), cut(152, feed=9.0)]
        monitor.post([part for part, _ in cuts])
        rows = eventually(lambda: predictions(monitor))
        assert rows["M150"]["low"] < 1.2 < rows["M150"]["high"]
        assert [rows[part]["out_of_tolerance"] for part in ("M150", "M151")] == [False, True]
        assert [rows[part]["unusual"] for part in ("M150", "M151", "M152")] == [False, False, True]

        monitor.post([cuts[0][1]])
        [live] = eventually(lambda: monitor.metric("scrapwatch_quality_error", kind="live"))
        assert live.value == pytest.approx(abs(predictions(monitor)["M150"]["measured"] - rows["M150"]["value"]))
        assert monitor.metric("scrapwatch_quality_trained_timestamp_seconds") == trained

        advice = monitor.get("/api/advice?line=a&vary=feed&maximise=feed*depth")
        assert 1.55 < advice["settings"]["feed"] < advice["intervals"]["Ra"][1] <= 1.7
        assert 'action="/advice"' in monitor.request("/quality?line=a&measure=Ra")[1]
        form = "/advice?line=a&vary=feed&lower.Ra=&upper.Ra=1,5&set.depth=&aim=maximise&objective="
        assert re.search(r"run feed 1\.4\d*\. That gives the most feed", monitor.request(form + "feed")[1])
        status, page = monitor.request(form + "%3Cb%3Efeed")
        assert (status, "cannot work out" in page, 'value="&lt;b&gt;feed"' in page) == (400, True, True)

        assert "M151" in monitor.request("/quality?line=a&measure=Ra")[1]
        scrapwatch("export", "predictions", tmp_path / "all.csv", "--url", monitor.url)
        assert sorted(pd.read_csv(tmp_path / "all.csv")["part"]) == ["M150", "M151", "M152"]


def trained_monitor(monitor, payloads):
    monitor.post(payloads)
    return eventually(lambda: monitor.metric("scrapwatch_quality_skill", measure="Ra"), seconds=240)[0].value


def to_measure(monitor):
    return [row["part"] for row in monitor.get("/api/measure-next")["predictions"]]


def test_doubtful_parts_stay_listed_and_a_misfit_leads_everywhere(tmp_path):
    with Monitor(tmp_path, SETTINGS) as monitor:
        trained_monitor(monitor, [payload for number in range(60) for payload in cut(number)])
        near, out = cut(60, feed=1.68), cut(61, feed=1.85)
        monitor.post([near[0], out[0], *(cut(number, feed=1.3)[0] for number in range(62, 100))])
        assert eventually(lambda: to_measure(monitor)) == ["M61", "M60"]
        rows = predictions(monitor)
        assert (rows["M60"]["out_of_tolerance"], 0.05 < rows["M60"]["chance_out_of_tolerance"] < 0.5) == (False, True)
        assert "<b>M60</b>" in monitor.request("/quality?line=a&measure=Ra")[1]
        monitor.post([out[1]])
        eventually(lambda: to_measure(monitor) == ["M60"])

        monitor.post([message(f"M{n}", START + (n + 24) * CYCLE, measured={"Ra": 2.6 * 1.3}) for n in range(62, 68)])
        eventually(lambda: monitor.metric("scrapwatch_quality_stopped_fitting")[0].value)
        for page in ("/", "/line?line=a", "/quality?line=a&measure=Ra"):
            text = monitor.request(page)[1]
            assert re.search(r"has stopped fitting. On the newest 6 measured parts it was off by 2\.\d+ \(6\d", text)
            assert "Good" not in text
        assert {(row["stopped_fitting"], row["chance_out_of_tolerance"]) for row in predictions(monitor).values()} == {
            (True, None)
        }


def test_a_predictor_without_skill_makes_no_claim(tmp_path):
    noise = np.random.default_rng(0).normal(1.6, 0.2, 40)
    with Monitor(tmp_path, SETTINGS) as monitor:
        measurements = [message(f"M{n}", START + n * CYCLE, measured={"Ra": ra}) for n, ra in enumerate(noise)]
        assert not trained_monitor(monitor, [cut(number)[0] for number in range(50)] + measurements)
        rows = eventually(lambda: predictions(monitor)).values()
        assert {(row["out_of_tolerance"], row["chance_out_of_tolerance"]) for row in rows} == {(None, None)}
        eventually(lambda: monitor.metric("scrapwatch_quality_unmeasured_parts"))
        assert not monitor.metric("scrapwatch_quality_predicted")
        assert not monitor.metric("scrapwatch_quality_out_of_tolerance_ratio")
        page = monitor.request("/quality?line=a&measure=Ra")[1]
        assert ("nothing is claimed about" in page, "The newest parts" in page, to_measure(monitor)) == (
            True,
            False,
            [],
        )


def test_a_predictor_is_given_up_when_the_summaries_change_their_meaning(tmp_path):
    def summarised(number, scale, **version):
        force, time = np.random.default_rng(number).uniform(1, 2), START + number * CYCLE
        made = message(f"M{number}", time, values={"fz_ts_q1": scale * force} | version)
        return made, message(f"M{number}", time + CYCLE, measured={"Ra": force})

    with Monitor(tmp_path, SETTINGS) as monitor:
        trained_monitor(monitor, [payload for number in range(40) for payload in summarised(number, 12)])
        monitor.post(summarised(40, 12, summary_version=2, air_seconds=0)[:1])
        eventually(lambda: "M40" in predictions(monitor))
        later = [summarised(number, 700, summary_version=2, air_seconds=3) for number in range(200, 241)]
        monitor.post([made for made, _ in later])
        eventually(lambda: "summaries are of another version" in monitor.request("/")[1])
        assert list(predictions(monitor)) == ["M40"]
        monitor.post([measurement for _, measurement in later[:-1]] + [summarised(400, 700, summary_version=2)[0]])
        row = eventually(lambda: predictions(monitor).get("M240"), seconds=240)
        assert row["value"] == pytest.approx(np.random.default_rng(240).uniform(1, 2), rel=0.05)
        eventually(lambda: not predictions(monitor)["M240"]["stopped_fitting"])


def test_a_tool_runs_out_across_a_restart_until_it_is_changed(tmp_path):
    def parts(first, last):
        for number in range(first, last):
            tool, age = divmod(number, 100)
            measured = {} if age % 20 != 9 else {"Ra": 0.7 + age / 95}
            yield message(f"M{number}", START + number * CYCLE, values={"tool": f"<T{tool}>"}, measured=measured)

    def tools():
        return [(tool["tool"], tool["age"], tool["due"]) for tool in monitor.get("/api/tools")["tools"]]

    with Monitor(tmp_path, SETTINGS.replace("12h", "5m")) as monitor:
        monitor.post(parts(0, 250))
        eventually(lambda: tools() == [("<T2>", 50, False)], seconds=240)
        monitor.post(parts(250, 290))
        eventually(lambda: tools() == [("<T2>", 90, True)], seconds=240)
        monitor.kill()
        monitor.start()
        assert 2 <= monitor.metric("scrapwatch_tool_parts_left", tool="<T2>")[0].value <= 10
        for page in ("/", "/quality?line=a&measure=Ra"):
            assert "Tool &lt;T2&gt; has about" in monitor.request(page)[1]
        monitor.post(parts(290, 302))
        eventually(lambda: tools() == [("<T3>", 2, False)], seconds=240)
        eventually(lambda: not monitor.metric("scrapwatch_tool_parts_left", tool="<T2>"))
