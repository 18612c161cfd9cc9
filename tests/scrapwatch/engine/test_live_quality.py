"""Predictors in a real monitor."""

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
        assert [sample.labels["feature"] for sample in monitor.metric("scrapwatch_quality_feature_importance")] == [
            "feed"
        ]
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

        assert "M151" in monitor.request("/quality?line=a&measure=Ra")[1]
        scrapwatch("export", "predictions", tmp_path / "all.csv", "--url", monitor.url)
        assert sorted(pd.read_csv(tmp_path / "all.csv")["part"]) == ["M150", "M151", "M152"]
