"""Which sensor a feature comes from. Machine settings come from none."""

import re
from collections.abc import Iterable, Mapping, Sequence

from analysis.summary_versions import SUMMARY_NAME
from analysis.vocabulary import STATISTICS

# As edge devices and other programs write them: `vib_x_rms`, or tsfresh's `force_x__kurtosis`.
OTHER_SUMMARY_NAME = re.compile(rf"(.+?)(?:__.+|[_. ](?:{STATISTICS}))", re.IGNORECASE)


def features_by_sensor(
    features: Iterable[str], declared: Mapping[str, Sequence[str]] | None = None
) -> dict[str, list[str]]:
    """The active force `fa` is computed from `fx` and `fy`, so where they exist it needs both and is no sensor."""
    sensors: dict[str, list[str]] = {}
    for feature in features:
        if own := [name for name, members in (declared or {}).items() if feature in members]:
            for name in own:
                sensors.setdefault(name, []).append(feature)
        elif match := SUMMARY_NAME.fullmatch(feature) or OTHER_SUMMARY_NAME.fullmatch(feature):
            sensors.setdefault(match[1], []).append(feature)
    for name in list(sensors):
        station, dot, channel = name.rpartition(".")
        sources = [f"{station}{dot}{source}" for source in ("fx", "fy")]
        if channel == "fa" and all(source in sensors for source in sources):
            derived = sensors.pop(name)
            for source in sources:
                sensors[source] += derived
    return dict(sorted(sensors.items()))
