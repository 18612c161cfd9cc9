"""The ranking methods. Each is a module whose `importances(sample)` gives a number for each group of twins.

A method is imported on use, since some take seconds to load and one is an extra.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from analysis.errors import AnalysisError
from analysis.options import Method

if TYPE_CHECKING:
    import numpy as np

    from analysis.ranking.sample import RankingSample


@dataclass(frozen=True)
class Entry:
    module: str
    costly: bool = False  # the monitor runs it on a slower schedule
    needs: str | None = None  # a package that only the extra named like the method installs


METHODS: dict[Method, Entry] = {
    "drop-column": Entry("drop_column"),
    "permutation": Entry("permutation", costly=True),
    "gini": Entry("gini"),
    "shap": Entry("shapley", costly=True),
    "tabnet": Entry("tabnet", costly=True, needs="pytorch_tabnet"),
    "mutual-information": Entry("mutual_information"),
    "relieff": Entry("relieff"),
    "select-k-best": Entry("select_k_best"),
}
COSTLY: frozenset[Method] = frozenset(method for method, entry in METHODS.items() if entry.costly)


def why_unavailable(method: Method) -> str | None:
    needs = METHODS[method].needs
    if needs and find_spec(needs) is None:
        return f"{method} is not installed; add it with: uv tool install --force '.[{method}]'"
    return None


def load(method: Method) -> "Callable[[RankingSample], np.ndarray]":
    """Raises AnalysisError where the method's extra is not installed."""
    if reason := why_unavailable(method):
        raise AnalysisError(reason)
    return import_module(f"analysis.ranking.{METHODS[method].module}").importances
