"""Which columns are only known once a part has been measured, going by their names."""

import re
from collections.abc import Iterable

from analysis.summary_versions import SUMMARY_NAME
from analysis.vocabulary import STATISTICS

MEASURED = "measured."  # how a record's `measured` values are named in a table
# The surface parameters of ISO 21920 and ISO 25178. One instrument reading gives them all, so none is known earlier.
PARAMETER = re.compile(r"[RS](a|q|z|t|p|v|y|c|m|sk|ku|sm|mr|k|pk|vk|pc|dq|dr|max)|W[atz]", re.IGNORECASE)
# These mean roughness in any case, unlike RT or SP.
ONLY_ROUGHNESS = re.compile(
    r"r[azq](max|min|avg|ave|mean|din|jis|iso|um)?|rsk|rku|rsm|rmax|.*(roughness|rauh?(heit|igkeit|tiefe)|粗糙度|粗さ).*"
    r"|rugosi(té|te|tà|ta|dade?)",
    re.IGNORECASE,
)
LOOSELY_ROUGHNESS = {"sr", "cla", "finish", "surface", "rough"}  # in a measure's name; a feature may be a surface speed
EARLIER = {"before", "pre", "prior", "prev", "previous", "initial", "incoming", "blank", "stock", "nominal", "target"}
ASIDES = {*STATISTICS.split("|"), "average", "sd", "log", "measured", "values", "um", "µm", "μm", "mm", "nm"}


def read_with(names: list[str], measure: str) -> set[str]:
    """`Rz` comes with `Ra`, and `wear_2` or `wear_max` with `wear_1`. `Ra_before` does not, nor a sensor's summary."""
    found = {name for name in names if name.casefold().startswith(MEASURED)} | roughness_with(names, measure)
    alike = {name for name in _later(names) if _stem(name) == _stem(measure) != []}
    return found | alike if len(alike) <= len(names) / 2 else found  # where most are named alike, that says nothing


def roughness_with(names: Iterable[str], measure: str) -> set[str]:
    """The other surface parameters, if the measure is one."""
    if _is_roughness(measure) or LOOSELY_ROUGHNESS.intersection(_stem(measure)):
        return {name for name in _later(names) if _is_roughness(name) or _is_sibling(name, measure)}
    return set()


def _later(names: Iterable[str]) -> list[str]:
    return [name for name in names if EARLIER.isdisjoint(_words(name.casefold())) and not SUMMARY_NAME.fullmatch(name)]


def _words(name: str) -> list[str]:
    name = re.sub(r"(?<![^\W_])([RS])[_ .]?\{?(?=[a-z]{1,3}(?![^\W\d_]))", r"\1", name)  # a subscript, as in R_a
    return re.findall(r"[^\W\d_]+", re.sub(r"\[.*?\]|(?<=[a-z]{2})(?=[A-Z])", " ", name))


def _stem(name: str) -> list[str]:
    """Without numbers, units and statistics."""
    return [word.casefold() for word in _words(name) if word.casefold() not in ASIDES]


def _is_roughness(name: str) -> bool:
    words, alone = _words(name), len(_stem(name)) == 1
    return any(
        ONLY_ROUGHNESS.fullmatch(word) or (PARAMETER.fullmatch(word) and (alone or word.istitle())) for word in words
    )


def _is_sibling(name: str, measure: str) -> bool:
    """Named alike but for the parameter: `surface_rt` beside `surface_ra`."""
    ours, theirs = (["" if PARAMETER.fullmatch(word) else word for word in _stem(own)] for own in (name, measure))
    return "" in ours and ours == theirs
