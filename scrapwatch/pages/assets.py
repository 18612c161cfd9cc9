"""The scripts of the pages. Plotly's comes from its Python package, so nothing loads from outside."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

LIBRARY = "plotly.min.js"


@cache
def scripts() -> dict[str, Path]:
    library = Path(str(distribution("plotly").locate_file(f"plotly/package_data/{LIBRARY}")))
    return {LIBRARY: library} | {path.name: path for path in Path(__file__).with_name("static").glob("*.js")}


def script_address(name: str) -> str:
    """It changes with the file, so a browser may keep what it got."""
    return f"/static/{name}?v={scripts()[name].stat().st_mtime_ns:x}"


def with_chart_scripts(page: str) -> str:
    """A report is one file, which holds the library if it has a chart."""
    if 'class="chart"' not in page:
        return page
    texts = (scripts()[name].read_text(encoding="utf-8") for name in (LIBRARY, "charts.js"))
    return page.replace("</body>", "".join(f"<script>{text}</script>\n" for text in texts) + "</body>")
