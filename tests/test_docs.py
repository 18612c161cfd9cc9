"""The manual against the code."""

import re
from pathlib import Path

import msgspec
import pytest

from analysis.quality.options import Measure
from scrapwatch.cli import COMMANDS
from scrapwatch.metrics.catalogue import CATALOGUE
from scrapwatch.settings import Settings, load

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}


def anchors(text):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


def test_the_metrics_page_is_the_catalogue():
    rows = [line for line in PAGES[ROOT / "docs/metrics.md"].splitlines() if line.startswith("| `")]
    assert rows == [f"| `{metric.name}` | {', '.join(metric.labels)} | {metric.help} |" for metric in CATALOGUE]


def test_every_setting_and_command_is_described():
    tables = [table for table in msgspec.structs.astuple(Settings()) if isinstance(table, msgspec.Struct)]
    keys = {key for table in [*tables, Measure()] for key in table.__struct_fields__}
    described = "".join(PAGES[ROOT / f"docs/{name}.md"] for name in ("settings", "sources"))
    assert keys - set(re.findall(r"`(\w+)`", described)) == set()
    assert set(COMMANDS) - set(re.findall(r"scrapwatch ([\w-]+)", "".join(PAGES.values()))) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_example_settings_load(page, tmp_path):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(PAGES[target]), anchor
    for example in re.findall(r"(?s)```toml\n(.*?)```", PAGES[page]):
        (tmp_path / "example.toml").write_text(example, encoding="utf-8")
        assert load(tmp_path / "example.toml") != Settings()
