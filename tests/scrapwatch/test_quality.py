"""`scrapwatch quality`, from files to text, JSON and pictures."""

import json
import re
from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from scrapwatch.cli import main
from scrapwatch.commands.quality import configure
from scrapwatch.commands.quality_files import read_training
from tests.analysis.quality import cell

TABLE, RA = cell.planted(np.random.default_rng(0), 60, 3)
MEASURED = TABLE.assign(Ra=RA, Rz=5 * RA, serial=TABLE.index + 1000).round(4)
NEW = "mic_ts_max,FZ_TS_MAX,feed\n0,0,0\n0,1,-1\n0,,0\n0,90,0\n"


@pytest.fixture
def quality(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, table=MEASURED, new=NEW, **written):
        table.to_csv("parts.csv", index=False, **written)
        (tmp_path / "new.csv").write_text(new)
        main(["quality", "parts.csv", *options])
        return capsys.readouterr().out

    return run


def test_json_has_the_errors_and_a_prediction_for_each_new_row(quality):
    (result,) = json.loads(quality("--target", "Ra", "--predict", "new.csv", "--json", sep=";", decimal=","))["targets"]
    assert (result["target"], result["kept"], result["removable_sensors"]) == ("Ra", ["fz_ts_max", "feed"], ["mic"])
    assert max(result["mape"], result["mape_all_features"]) < 10 < 25 < result["mape_baseline"]
    assert result["good"] == (result["mape"] < 5)
    assert result["predictions"][:2] == pytest.approx([0.8, 0.8 * np.exp(0.4 * np.tanh(1) - 0.2)], rel=0.08)
    assert result["unusual"] == [False, False, True, True]
    assert all(
        low < value < high for value, (low, high) in zip(result["predictions"], result["intervals"], strict=True)
    )


@pytest.mark.slow
def test_people_get_sentences_and_pictures_with_and_without_skill(quality, tmp_path):
    table = MEASURED.assign(**{"burr/$x^$": np.random.default_rng(1).normal(size=len(RA))})
    text = quality("--target", "Ra", "burr/$x^$", "--predict", "new.csv", "--plots", "plots", table=table)
    for expected in (
        r"Ra: predictions are off by 0\.0\d+ \(\d\.\d%\) on average",
        "Sensors that can be removed: mic\n",
        "Left out, measured together with the target: Rz\n",
        "Left out, an id: serial\n",
        r"burr/\$x\^\$: no skill",
        "comes near or under zero",
        r"\n  4 +[\d.]+ +[\d.]+ to [\d.]+ +unusual",
    ):
        assert re.search(expected, text), text
    pictures = {path.stem: imread(path) for path in (tmp_path / "plots").iterdir()}
    assert pictures.keys() == {
        f"{a}-{b}" for a in ("Ra", "burr-x") for b in ("pruning", "rankings", "predictions", "effects")
    }
    assert all(picture.std() > 0.05 for picture in pictures.values())


def test_groups_and_sensors_take_several_columns(tmp_path):
    MEASURED.assign(a=TABLE.index % 3, b=TABLE.index % 4, Fx=1.5).to_csv(path := tmp_path / "parts.csv", index=False)
    configure(parser := ArgumentParser())
    words = [str(path), "--target", "Ra", "--group", "a", "b", "--sensor", "force=Fx,fz*", "--sensor", "feed"]
    training = read_training(parser.parse_args(words))
    assert (training.groups.nunique(), training.sensors) == (12, {"force": ["Fx", "fz_ts_max"], "feed": ["feed"]})


def test_the_time_orders_the_parts_and_is_no_feature(tmp_path):
    timed = MEASURED.assign(made=pd.date_range("2026-03-02", periods=len(RA), freq="h"))
    timed.sample(frac=1, random_state=0).to_csv(path := tmp_path / "parts.csv", index=False)
    configure(parser := ArgumentParser())
    training = read_training(parser.parse_args([str(path), "--target", "Ra", "--time", "made"]))
    assert ("made" in training.features, training.measured["Ra"].tolist()) == (False, MEASURED["Ra"].tolist())


REFUSALS = {
    "--target.*Rq": (["--target", "Rq"], {}),
    "Ra must hold numbers, but parts.csv line 2 has 'rough'": (["--target", "Ra"], {"table": TABLE.assign(Ra="rough")}),
    "both a --target and the --group": (["--target", "Ra", "--group", "Ra"], {}),
    "has 5 measurements": (["--target", "Ra"], {"table": MEASURED[:5]}),
    "none of the features": (["--target", "Ra", "--predict", "new.csv"], {"new": "a,b\n1,2\n"}),
    "new.csv lacks fz_ts_max": (["--target", "Ra", "--predict", "new.csv"], {"new": "feed,a\n1,2\n"}),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_mistake_is_named(quality, capsys, reason):
    options, files = REFUSALS[reason]
    with pytest.raises(SystemExit):
        quality(*options, **files)
    assert re.search(reason, capsys.readouterr().err)


def test_a_saved_mapping_says_how_the_file_is_written_and_which_columns_are_no_features(tmp_path):
    (tmp_path / "parts.csv").write_text("sn;day;nest;x;Ra;state\n1;02/04/26;1;1,500;2;OK\n2;03/03/26;2;2,500;3;OK\n")
    keys = (
        'part = "sn"\ntime = "day"\ndate_order = "day"\nresult = "state"\ncategories = ["nest", "lot"]\ndecimal = ","'
    )
    (tmp_path / "plant.toml").write_text(f"[mapping.files]\n{keys}")
    configure(parser := ArgumentParser())
    args = parser.parse_args([str(tmp_path / "parts.csv"), "--target", "Ra", "--config", str(tmp_path / "plant.toml")])
    assert read_training(args).features.to_dict("list") == {"nest": ["2", "1"], "x": [2.5, 1.5]}


def test_a_category_is_one_in_any_case(tmp_path):
    (tmp_path / "parts.csv").write_text("tool,Ra\nDüse,1\nDu\u0308se,2\nDÜSE,3\nB,4\n", encoding="utf-8")
    configure(parser := ArgumentParser())
    args = parser.parse_args([str(tmp_path / "parts.csv"), "--target", "Ra"])
    assert read_training(args).features["tool"].tolist() == ["Düse", "Düse", "Düse", "B"]
