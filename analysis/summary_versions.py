"""Keeps summaries of different meanings apart, in a history and between a predictor and new parts.

Version 1, which names no version, covers the whole recording. Version 2 covers the cut without the time in the air.
A recording without air has the same summary in both, so a plant that trims its own notices no change.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

VERSION = 2
VERSION_NAME, AIR_NAME = "summary_version", "air_seconds"
SUMMARY_NAME = re.compile(
    r"(.+)[_ ](?:ts|fd)[_ ](?:min|q1|median|q3|max|rms|dominant_hz|band_\d+)",
    re.IGNORECASE,
)
CLASH = (
    "the predictor learned from summaries of another version: one kind covers the cut alone, and the other the time in"
    " the air too. Summarise the recordings again, and train on those"
)

Versions = dict[str, tuple[int, ...]]  # by station's prefix: the versions that would give these very summaries


def is_bookkeeping(name: str) -> bool:
    """It says how a summary was made, and nothing of the part."""
    return name.rpartition(".")[2] in (VERSION_NAME, AIR_NAME)


def one_meaning(features: pd.DataFrame) -> pd.DataFrame:
    """Blanks the summaries that mean something else than the later versions do."""
    for prefix, versions in versions_of(features).items():
        names = _summaries(features, prefix, _prefixes(features))
        if (other := ~_agree(features, prefix, versions) & features[names].notna().any(axis=1)).any():
            features = features.assign(**{name: features[name].mask(other) for name in names})
    return features


def versions_of(features: pd.DataFrame) -> Versions:
    """What the summaries that `one_meaning` keeps have in common."""
    versions, prefixes = {}, _prefixes(features)
    for prefix in prefixes:
        summarised = features[_summaries(features, prefix, prefixes)].notna().any(axis=1).to_numpy()
        if summarised.any():
            oldest, own = (bound[summarised] for bound in _range(features, prefix))
            versions[prefix] = tuple(range(int(oldest.max()), int(own[own >= oldest.max()].min()) + 1))
    return versions


def clashes(features: pd.DataFrame, used: Iterable[str], versions: Versions) -> np.ndarray:
    """For each row, whether one of the `used` features means something else than it did where `versions` is from."""
    found, prefixes = np.zeros(len(features), dtype=bool), sorted({"", *versions, *_prefixes(features)})
    present = [name for name in used if name in features]
    for prefix in prefixes:
        summarised = features[_summaries(present, prefix, prefixes)].notna().any(axis=1).to_numpy()
        found |= summarised & ~_agree(features, prefix, versions.get(prefix, (1,)))
    return found


def _prefixes(features: pd.DataFrame) -> list[str]:
    return [name.removesuffix(VERSION_NAME) for name in features if name.rpartition(".")[2] == VERSION_NAME]


def _summaries(names: Iterable[str], prefix: str, prefixes: list[str]) -> list[str]:
    own = (name for name in names if max(filter(name.startswith, prefixes), key=len, default=None) == prefix)
    return [name for name in own if SUMMARY_NAME.fullmatch(name)]


def _range(features: pd.DataFrame, prefix: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the oldest version that gives the same summary, and its own."""
    columns = features.reindex(columns=[prefix + VERSION_NAME, prefix + AIR_NAME])
    own, air = (pd.to_numeric(columns[name].astype(object), errors="coerce").to_numpy(float) for name in columns)
    own = np.nan_to_num(own, nan=1).round().clip(1, 1000)
    return np.where((own == 2) & (air == 0), 1, own), own


def _agree(features: pd.DataFrame, prefix: str, versions: tuple[int, ...]) -> np.ndarray:
    oldest, own = _range(features, prefix)
    return (oldest <= max(versions)) & (own >= min(versions))
