from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.health import health
from grafana.quality import quality
from grafana.scrap import causes, plant

FOLDER = Path(__file__).with_name("dashboards")


def rendered() -> dict[str, str]:
    """The text of each file."""
    encoder = JSONEncoder(sort_keys=True, indent=2, ensure_ascii=False)
    return {f"{make.__name__}.json": encoder.encode(make().build()) + "\n" for make in (plant, causes, quality, health)}


if __name__ == "__main__":
    for name, text in rendered().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
