from datetime import UTC, datetime

from storage.row import row_of
from storage.writer import Batch, Writer


def append(database, records=(), **rest):
    """Returns the records that were new."""
    rows = [row_of(record) for record in records]
    by_digest = {row.digest: record for row, record in zip(rows, records, strict=True)}
    fresh, _ = Writer(database).append(Batch(rows, **rest), datetime(2026, 3, 2, tzinfo=UTC))
    return [by_digest[row.digest] for row in fresh]
