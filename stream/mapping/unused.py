"""The settings of a mapping that some messages gave nothing to act on, which is how a misspelling shows."""

from collections.abc import Iterable, Sequence

from storage.record import Record
from stream.formats.paths import parents
from stream.mapping.fields import FieldMapping
from stream.mapping.values import matcher


def unused_settings(mapping: FieldMapping, paths: Iterable[str], records: Sequence[Record]) -> list[tuple[str, str]]:
    """Pairs of a key and what it names. `paths` are the messages' fields, and `records` what they were read as."""
    seen = set(paths)
    seen |= parents(seen)
    names = {name for record in records for name in (*record.values, *record.measured)}
    named_paths = {
        "result": [mapping.result],
        "code": [mapping.code],
        "values": mapping.values or (),
        "pairs": [pairs.path for pairs in mapping.pairs],
    }
    patterns = {
        "measured": mapping.measured,
        "categories": mapping.categories,
        "numbers": mapping.numbers,
        "labels": mapping.labels,
    }
    return [
        *((key, path) for key, some in named_paths.items() for path in some if path and path not in seen),
        *((key, name) for key, some in patterns.items() for name in some if not any(map(matcher([name]), names))),
        *(("rename", old) for old, new in mapping.rename.items() if new not in names),
    ]
