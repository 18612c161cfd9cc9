from datetime import UTC, datetime

from storage.row import row_of
from storage.writer import WriteBatch, Writer

ARRIVED = datetime(2026, 6, 1, tzinfo=UTC)


def append(database, records=(), rejections=(), arrived=ARRIVED, **rest):
    """Returns the records that were new."""
    rows = [row_of(record) for record in records]
    by_digest = {row.digest: record for row, record in zip(rows, records, strict=True)}
    appended = Writer(database).append(WriteBatch([*rows, *rejections], **rest), arrived)
    return [by_digest[row.digest] for row in appended.rows]
