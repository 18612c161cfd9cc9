"""What plants' words mean, in a file, a message or a record alike; and how names are listed in a sentence."""

import re
import unicodedata
from collections.abc import Iterable

NO_VALUE = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "??", ".", "*", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)"}
    | {"none", "nil", "missing", "unknown", "\\n", "<na>", "k.a.", "n.v.", "inf", "-inf", "+inf", "infinity"}
    | {"-infinity", "#n/a", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#num!", "#name?", "#null!"}
)
NO_DEFECT = frozenset({"0", "none", "nil"})  # as a verdict these say something, though not for certain
PENDING = (NO_VALUE | {"pending", "untested", "not tested", "tbd"}) - NO_DEFECT
GOOD = frozenset(
    {"ok", "okay", "pass", "passed", "good", "accept", "accepted", "io", "gut", "conforming", "合格", "양품"}
)
BAD = frozenset(
    {"nok", "notok", "ng", "nio", "ko", "fail", "failed", "bad", "reject", "rejected", "scrap", "scrapped"}
    | {"schlecht", "ausschuss", "defect", "defective", "nonconforming", "不合格", "불량"}
)
FAILURE_WORDS = BAD | {"failure", "failures", "defects", "fault", "faulty", "error", "errors", "rejects", "fehler"}
OUTCOME_WORDS = FAILURE_WORDS | GOOD | {"result", "verdict", "outcome", "status", "reason", "disposition", "rework"}
OUTCOME_WORDS |= {"label", "target", "judgement", "judgment", "decision", "ergebnis", "fehlercode", "quality", "bin"}
PLANT_WORDS = {"carrier", "pallet", "nest", "cavity", "lot", "batch", "charge", "supplier", "tool", "mould", "mold"}
PLANT_WORDS |= {"fixture", "track", "lane", "spindle", "operator", "shift", "variant", "recipe", "material"}
PLANT_WORDS |= {"werkzeug", "die", "head", "machine", "side", "site", "slot", "kavität", "product", "article"}
AGE_WORDS = {"wear", "life", "age", "since", "verschleiss", "standzeit"}
PLANT_WORDS |= AGE_WORDS
YES_OR_NO = {"1": True, "true": True, "yes": True, "y": True, "ja": True, "wahr": True, "x": True}
YES_OR_NO |= {"0": False, "-1": False, "false": False, "no": False, "n": False, "nein": False, "falsch": False}
STATISTICS = "mean|avg|median|min|max|std|var|rms|peak|p2p|range|sum|kurtosis|skew|skewness|crest"
NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d+)?")


def plain(text: str) -> str:
    """One spelling for `OK` and ` ok`, for `n.i.O.` and `NIO`, and for `1`, `+1` and `1.0`."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())
    if NUMBER.fullmatch(text):
        return f"{float(text.replace(',', '.')) + 0.0:.15g}"
    letters = re.sub(r"[ ._-]", "", text)
    return letters if letters in GOOD or letters in BAD else text


def is_verdict_word(text: str) -> bool:
    return plain(text) in GOOD or plain(text) in BAD


def words(name: str) -> set[str]:
    """`PassOrFail_2` holds pass, or and fail."""
    return set(words_in_order(name))


def words_in_order(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def listed(names: Iterable[str], last: str = "and", *, most: int = 6) -> str:
    """Such as "a, b and 3 more"."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
