"""Parts as people list them: a row each, with its result and its values."""

from collections.abc import Mapping, Sequence

import pandas as pd

from analysis.parts.assembly import Parts
from analysis.parts.components import INTO
from analysis.parts.history import OK, WHOLE_PART
from analysis.quality.options import Measure
from analysis.quality.tolerance import tolerance_code

PENDING = "pending"


def part_table(parts: Parts, features: Sequence[str], measures: Mapping[str, Measure]) -> pd.DataFrame:
    own = pd.DataFrame({"part": parts.ids, "first seen": parts.time, "result": _results(parts, measures)})
    return pd.concat([own, parts.features.reindex(columns=features), parts.measured], axis=1)


def component_serials(parts: Parts, features: Sequence[str]) -> pd.DataFrame:
    """A column such as `stator serial` for each role that these features are of, with any spare after the first."""
    links, columns = parts.components.links, {}
    for role, own in () if links is None else links.drop_duplicates(["row", "role", "part"]).groupby("role"):
        if any(name.startswith(role + INTO) for name in features):
            spares = own["row"].duplicated(keep=False)
            several = own[spares].groupby("row")["part"].agg(", ".join)
            columns[f"{role} serial"] = pd.concat([own[~spares].set_index("row")["part"], several]).astype("str")
    return pd.DataFrame(columns, parts.ids.index)


def _results(parts: Parts, measures: Mapping[str, Measure]) -> pd.Series:
    """A station's OK clears that station only, and routes differ. So a pass says how far the part has come."""
    verdicts = parts.verdicts.sort_values(["time", "station"]).set_index("row")
    passed = verdicts.loc[verdicts["code"] == OK, "station"]
    failures = [verdicts.loc[verdicts["code"] != OK, "code"]]
    result = pd.Series(PENDING, parts.ids.index, dtype="str")
    for name, measure in measures.items():
        if measure.has_limits and name in parts.measured:
            outside = parts.measured[name].dropna().map(measure.out_of_tolerance).astype(bool)
            result[outside.index] = "within tolerance"
            failures.append(pd.Series(tolerance_code(name), outside.index[outside]))
    for words in (
        f"{OK} at " + passed.groupby(level=0).last().astype("str"),
        pd.Series(OK, passed.index[passed == WHOLE_PART]),
        pd.concat(failures).groupby(level=0).agg(lambda codes: ", ".join(dict.fromkeys(codes))),
    ):
        result[words.index] = words.astype("str")
    return result
