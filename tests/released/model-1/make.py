"""How the frozen model and its answers were made. They are never made again: a new format gets a new folder."""

import json
import tempfile
from pathlib import Path

import numpy as np

from tests.analysis.quality import lathe
from tests.scrapwatch.test_saved_models import run

HERE = Path(__file__).parent
PARTS = "serial,vc,f,ap\nS1,200,0.15,1.5\nS2,120,0.07,2.2\nS3,280,0.24,0.6\nS4,200,0.6,1.5\nS5,,0.1,1\n"

if __name__ == "__main__":
    rng = np.random.default_rng(3)
    table, ra = lathe.measured(rng, lathe.runs(27), lathe.power_law(rng))
    with tempfile.TemporaryDirectory() as folder:
        table.assign(Ra=ra.round(3)).to_csv(known := Path(folder, "known.csv"), index=False)
        run("quality", known, "--target", "Ra", "--limits", "Ra=..1.2", "--save", HERE / "model.json")
    (HERE / "parts.csv").write_text(PARTS)
    (result,) = json.loads(run("predict", HERE / "model.json", HERE / "parts.csv", "--json"))["targets"]
    answers = {key: result[key] for key in ("predictions", "intervals", "chances", "unusual", "mae")}
    (HERE / "answers.json").write_text(json.dumps(answers))
