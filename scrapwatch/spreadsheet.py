"""Tables as CSV that a spreadsheet shows as they are."""

import pandas as pd

FORMULA = r"^(?=\s*[=+\-@＝＋－＠])(?![+-]?\d+(?:\.\d+)?$)"


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark."""
    columns = [_cells(table.iloc[:, place]) for place in range(table.shape[1])]
    names = list(_cells(pd.Series(table.columns, dtype="str")))
    text = pd.concat(columns, axis=1, ignore_index=True).to_csv(index=False, header=names, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def _cells(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.map(lambda time: time.isoformat(sep=" "), na_action="ignore")
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype(object).map(_joined, na_action="ignore").astype(object)
    return text.replace(FORMULA, "'", regex=True)


def _joined(cell: object) -> str:
    return ", ".join(map(str, cell)) if pd.api.types.is_list_like(cell) else str(cell)  # type: ignore[call-overload]
