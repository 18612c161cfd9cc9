"""Data sets with planted causes, made directly."""

import numpy as np
import pandas as pd

from analysis.features import Features
from analysis.parts.dataset import Dataset


def noise(seed, parts=3000, features=8):
    values = np.random.default_rng(seed).normal(size=(parts, features))
    return pd.DataFrame(values, columns=[f"m{at:02d}" for at in range(features)])


def fails(risk, frame, seed=0):
    return np.random.default_rng([seed, 1]).random(len(frame)) < np.asarray(risk)


def data_of(features, failed):
    time = pd.Series(pd.date_range("2026-03-02", periods=len(features), freq="s", tz="UTC"))
    features, stations = Features.of(features), dict.fromkeys(features, "")
    return Dataset("A", None, np.arange(len(features)), time, features, np.asarray(failed), stations, (), (), True)


def names(leads):
    return [name for lead in leads for name in lead.features]
