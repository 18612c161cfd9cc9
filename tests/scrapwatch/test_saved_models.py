"""`quality --save`, then `predict` and `recommend`."""

import json
import re
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.summary import summarise
from scrapwatch.cli import main
from scrapwatch.column_names import named
from stream.errors import InputError

FROZEN = Path(__file__).parents[1] / "released" / "model-1"


def run(*words):
    with redirect_stdout(printed := StringIO()):
        main(list(map(str, words)))
    return printed.getvalue()


def refusal(capsys, *words):
    with pytest.raises(SystemExit):
        run(*words)
    return capsys.readouterr().err


@pytest.fixture(scope="module")
def bore(tmp_path_factory):
    """The folder, and what `quality` printed. The bore grows by 2 µm a degree, and by 10 µm in one fixture."""
    folder, rng = tmp_path_factory.mktemp("bore"), np.random.default_rng(0)
    table = pd.DataFrame({"heat": rng.uniform(20, 30, 36).round(1), "fixture": ["Düse", "B", "B"] * 12})
    size = 125 + 0.002 * (table["heat"] - 25) - 0.01 * (table["fixture"] == "Düse") + rng.normal(0, 0.0005, 36)
    table.assign(**{"bore [mm]": size.round(4)}, lot=table.index // 4).to_csv(folder / "known.csv", index=False)
    (folder / "new.csv").write_text("serial,heat,fixture\nS1,25,b\nS2,18.5,DÜSE\nS3,25,C\n", encoding="utf-8")
    options = ["--target", "bore*", "--limits", "bore[mm]=124.98..125.02", "--model", "response-surface"]
    outputs = ["--save", folder / "model.json", "--predict", folder / "new.csv", "--html", folder / "report.html"]
    return folder, run("quality", *options, *outputs, "--group", "lot", folder / "known.csv")


@pytest.mark.slow
def test_a_bore_is_told_in_digits_and_errors_that_fit_its_tolerance(bore):
    folder, text = bore
    for shown in (text, (folder / "report.html").read_text(encoding="utf-8")):
        assert re.search(r"off by 0\.000\d{3}.*That is \d\.\d% of the tolerance\. Good", shown)
        assert re.search(r"(?s)S2\b.{0,80}124\.97\d+.{0,80}124\.97\d+ to 124\.97\d+.{0,80}(9\d|over 99)%", shown)
        assert re.search(r"heat 18\.5 takes off 0\.01\d+; fixture Düse takes off 0\.0(09|10)", shown)
        assert "unusual: the part lacks" in shown
        assert "0.0%" not in shown


@pytest.mark.slow
def test_predict_says_what_quality_said_without_loading_a_learner(bore):
    folder, text = bore
    words = ["predict", folder / "model.json", folder / "new.csv"]
    assert run(*words).partition("Predictions")[2].strip() in text
    program = "import sys; from scrapwatch.cli import main; main(); assert not {'sklearn', 'scipy'} & {*sys.modules}"
    done = subprocess.run([sys.executable, "-c", program, *words, "--json"], capture_output=True, check=True)
    (result,) = json.loads(done.stdout)["targets"]
    assert (result["serials"], result["unusual"]) == (["S1", "S2", "S3"], [False, False, True])
    assert result["predictions"][:2] == pytest.approx([125, 124.977], abs=0.0015)
    assert result["chances"][0] < 0.01 < 0.9 < result["chances"][1]


def signal(feed, air=0):
    """A second of cutting, between so many seconds in the air."""
    cut = 1000 * feed * (1 + 0.1 * np.sin(np.arange(1000)))
    return np.concatenate([np.zeros(500 * air), cut, np.zeros(500 * air)]) + 0.1 * np.cos(np.arange(1000 + 1000 * air))


@pytest.mark.slow
def test_a_model_of_records_predicts_recordings_and_refuses_summaries_of_another_meaning(tmp_path, capsys):
    rng, records = np.random.default_rng(0), []
    for number, feed in enumerate(rng.uniform(0.1, 0.3, 24)):
        values = {
            "fz_ts_max": summarise({"fz": signal(feed)}, 1000)["fz_ts_max"],
            "summary_version": 2,
            "air_seconds": 1,
        }
        measured = {"Ra": 5 * feed * rng.lognormal(0, 0.03), "Rz": 25 * feed}
        records.append(
            {"part": f"P{number}", "time": f"2026-03-02T06:{number:02}:00Z", "values": values, "measured": measured}
        )
    (known := tmp_path / "known.jsonl").write_text("\n".join(map(json.dumps, records)))
    words = [
        "quality",
        known,
        "--target",
        "Ra",
        "--model",
        "power-law",
        "--save",
        model := tmp_path / "model",
        "--json",
    ]
    (result,) = json.loads(run(*words))["targets"]
    assert (result["kept"], result["held_out"][:9]) == (["values.fz_ts_max"], "stretches")

    pd.DataFrame({"Fz": signal(0.2, air=1)}).to_csv(tmp_path / "N1.csv", index=False)
    message = {"part": "N2", "time": "2026-03-03T06:00:00Z", "rate_hz": 1000, "channels": {"fz": signal(0.2).tolist()}}
    (tmp_path / "signal.json").write_text(json.dumps(message))
    words = ["predict", model, tmp_path / "N1.csv", tmp_path / "signal.json", "--rate", "1000", "--json"]
    (result,) = json.loads(run(*words))["targets"]
    assert (result["serials"], result["predictions"]) == (["N1", "N2"], pytest.approx([1, 1], rel=0.04))

    (tmp_path / "old.csv").write_text("part,fz_ts_max\nN3,220\n")
    assert "old.csv line 2: the predictor learned from summaries of" in refusal(
        capsys, "predict", model, tmp_path / "old.csv"
    )


def test_a_model_of_the_first_format_still_gives_its_answers():
    answers = json.loads((FROZEN / "answers.json").read_text(encoding="utf-8"))
    (result,) = json.loads(run("predict", FROZEN / "model.json", FROZEN / "parts.csv", "--json"))["targets"]
    assert result["predictions"] == pytest.approx(answers["predictions"], rel=1e-6)
    for key in ("intervals", "chances"):  # the last part lacks a setting, which widens its interval
        assert np.array(result[key][:-1]) == pytest.approx(np.array(answers[key][:-1]), rel=1e-6)
    assert (result["unusual"], result["mae"]) == (answers["unusual"], answers["mae"])


def test_a_part_without_its_feed_may_have_had_any_and_is_told_why_it_is_unusual(tmp_path):
    (parts := tmp_path / "parts.csv").write_text("vc,f,ap\n200,0.08,1\n200,0.22,1\n200,,1\n200,0.6,1\n")
    (result,) = json.loads(run("predict", FROZEN / "model.json", parts, "--json"))["targets"]
    low, high = result["intervals"][2]
    assert low < result["predictions"][0] < result["predictions"][1] < high
    text = run("predict", FROZEN / "model.json", parts)
    assert re.search(r"(?s)unusual +f is missing.*unusual +f was only tried from 0.05 to 0.25.*Ra is over 1.2", text)


def test_recommend_gives_sentences_and_json():
    words = ["recommend", FROZEN / "model.json", "--vary", "VC", "f", "ap", "--maximise", "vc*f*ap"]
    advice = json.loads(run(*words, "--limits", "Ra=..0.8", "--json"))
    assert advice["settings"].keys() == advice["next_trial"]["settings"].keys() == {"vc", "f", "ap"}
    assert advice["intervals"]["Ra"][0] < advice["predicted"]["Ra"] < advice["intervals"]["Ra"][1] <= 0.8
    assert re.match(r"Advice: run vc 300, f 0\.\d+ and ap 2\.5\. .* keeps Ra at most 1\.2\.", run(*words))
    assert json.loads(run(*words, "--limits", "Ra=..0.1", "--json"))["settings"] is None
    assert "no setting in the tested region can be trusted to keep Ra at most 0.1" in run(
        *words, "--limits", "Ra=..0.1"
    )


def test_a_name_needs_no_unit_unless_two_columns_share_it():
    names = ["Ra (µm)", "f [mm]", "f [in]", "ap", "ap [mm]"]
    assert [named(names, own, "vary") for own in ("ra", "ap", "f [in]")] == ["Ra (µm)", "ap", "f [in]"]
    with pytest.raises(InputError):
        named(names, "f", "vary")


def test_advice_stays_within_what_the_machine_can_do():
    words = ["recommend", FROZEN / "model.json", "--vary", "vc", "f", "--maximise", "vc*f", "--json", "--limits"]
    advice = json.loads(run(*words, "vc=..170"))
    assert 165 <= advice["settings"]["vc"] <= 170 >= advice["next_trial"]["settings"]["vc"]
    assert advice["intervals"]["Ra"][1] <= 1.2
    assert json.loads(run(*words, "vc=..170", "Ra=..0.1"))["closest"]["settings"]["vc"] <= 170


def test_advice_names_a_saved_tolerance_that_it_ignores(tmp_path):
    model = json.loads((FROZEN / "model.json").read_text(encoding="utf-8"))
    model["targets"].append((ra := model["targets"][0]) | {"report": ra["report"] | {"measure": "Rz"}})
    (saved := tmp_path / "model.json").write_text(json.dumps(model))
    assert "It ignores the tolerance of Ra." in run("recommend", saved, "--vary", "f", "--limits", "Rz=..4")
    assert "ignores" not in run("recommend", saved, "--vary", "f")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--vary speed", "no such setting was varied in training. These were: ap, f and vc"),
        ("--vary f --maximise f*rpm", "maximise rpm: no such setting"),
        ("--vary f --limits Rz=..4", "limits Rz: no such column"),
        ("--vary f --limits Ra=0.8", "write COL=LOW..HIGH"),
        ("--vary f --maximise ap", "nothing in it varies"),
        ("--vary f --limits vc=..200", "only a measure, or a number that varies"),
        ("--vary f --limits f=0.5..", "the limits of f leave nothing of the tested region"),
        ("--vary f --set f=0.1", "f is given twice"),
        ("--vary f --set ap=deep", "that is no number"),
    ],
)
def test_a_mistaken_question_is_named(capsys, words, reason):
    assert reason in refusal(capsys, "recommend", FROZEN / "model.json", *words.split())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: "vc,f\n1,2\n", "is no saved model"),
        (lambda text: text[:5000], "is damaged"),
        (lambda text: text.replace('"slopes":[', '"slopes":[1,'), "is damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "saved by a later Scrapwatch"),
    ],
)
def test_a_file_that_is_no_sound_model_is_refused(tmp_path, capsys, change, reason):
    (tmp_path / "model").write_text(change((FROZEN / "model.json").read_text(encoding="utf-8")), encoding="utf-8")
    assert reason in refusal(capsys, "predict", tmp_path / "model", FROZEN / "parts.csv")


def test_no_model_is_saved_over_its_own_data(tmp_path, capsys):
    (known := tmp_path / "known.csv").write_text("f,Ra\n1,2\n")
    assert "will not write over" in refusal(capsys, "quality", known, "--target", "Ra", "--save", known)
