import re
from datetime import timedelta

import pytest

from scrapwatch.errors import UsageError
from scrapwatch.settings import load


def settings_of(tmp_path, text, encoding="utf-8"):
    (file := tmp_path / "settings.toml").write_text(text, encoding=encoding)
    return load(file)


def test_a_line_takes_the_shared_analysis_keys_that_it_does_not_set(tmp_path):
    text = '[windows]\nevery = "4h"\n[analysis]\nmethod = "gini"\nignore = ["x"]\n[line."선 1"]\nmethod = "shap"'
    settings = settings_of(tmp_path, text, "utf-8-sig")
    assert settings.windows.every == timedelta(hours=4)
    assert (settings.options("선 1").method, settings.options("선 1").ignore) == ("shap", ("x",))
    assert settings.options("other").method == "gini"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[service]\nprot = 1", "service.prot: there is no such setting"),
        ("[servise]", "servise: there is no such setting"),
        ('[service]\nport = "80"', "service.port"),
        ('[windows]\nevery = "soon"', "windows.every: 'soon' is not a duration"),
        ('[analysis]\nmethod = "magic"', "analysis.method"),
        ('[line.a]\nmethod = "magic"', 'line."a".method'),
        ("[measures.Ra]\nlower = 2\nupper = 1", 'measures."Ra"'),
        ('[kafka]\nusername = "x"', "kafka: `sasl_mechanism` and `username`"),
        ('[kafka]\npassword = "x"', "kafka.password"),
        ('[retention]\narchive_after = "1d"', "retention.archive_after"),
        ("[mapping.typo]", 'mapping."typo"'),
        ('[line.a]\ntimezone = "Berlin"', 'line."a": `timezone` must be a zone'),
        ('[line.a]\nshifts = [{name = "day", start = "06:00", end = "14:00"}]', 'line."a".shifts` needs a `timezone`'),
        ('[analysis]\nshifts = [{name = "day", start = "6 am", end = "14:00"}]', "analysis.shifts[0]: '6 am' is not"),
        ("[analysis]\ndays_off = [{from = 2026-08-21, to = 2026-08-03}]", "analysis.days_off[0]: `to` is before"),
        ("[service", "cannot be read as TOML"),
    ],
)
def test_an_error_names_its_key(tmp_path, text, named):
    with pytest.raises(UsageError, match=re.escape(named)):
        settings_of(tmp_path, text)
