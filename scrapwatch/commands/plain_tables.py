"""For `quality`, `predict` and `tools`, which take a table's rows as they stand and make no records of them."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import given_conditions, mapping_with, saved_mapping, written_as
from scrapwatch.errors import UsageError
from stream.errors import InputError
from stream.mapping.guess.times import utc_times
from stream.mapping.mapping import Mapping, several
from stream.mapping.table import Table
from stream.names import column


def table_mapping(args: Namespace) -> Mapping:
    """A predictor learns from the columns as they stand, whatever the mapping makes of them for records."""
    if (saved := saved_mapping(args)).name_column:
        raise UsageError(f"{args.config} is for a long table, and a predictor needs a column for each value")
    as_they_stand = replace(saved, result=(), code=None, categories=(), labels={})
    return mapping_with(as_they_stand, written_as(args) | {"time": args.time})


def check_numbers(table: Table, name: str, option: str) -> None:
    values = table.frame[name].dropna()
    if values.dtype != np.float64 and len(values):
        row = pd.to_numeric(values.astype("str"), errors="coerce").isna().idxmax()
        raise InputError(f"{option}: {name} must hold numbers, but {table.where(row)} has {str(values[row])!r}")


def add_conditions(args: Namespace, table: Table) -> None:
    if conditions := given_conditions(args):
        from stream.mapping.condition_join import add_to_table  # SciPy would slow `predict` down

        add_to_table(table, _clock(table), conditions, configured(args).analysis.condition_rules)


def time_columns(table: Table) -> list[str]:
    """Those that --time, the mapping or the file's format names. Raises InputError."""
    return [column(table.frame, name, "--time") for name in _clock(table)]


def in_time_order(table: Table, times: Sequence[str]) -> pd.DataFrame:
    """A part without a time stays beside the row before it."""
    return table.frame.loc[utc_times(table, times).ffill().bfill().sort_values(kind="stable").index]


def _clock(table: Table) -> tuple[str, ...]:
    return several(table.mapping.time or table.roles.get("time"))
