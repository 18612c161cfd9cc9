"""Local times to UTC, across the changes of daylight saving."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from stream.errors import InputError
from stream.mapping.numbers import Where
from stream.names import counted

CLOCKS_GO_BACK = np.timedelta64(20, "m")  # a smaller step back is only a row out of turn


def in_utc(name: str, times: pd.Series, timezone: str | None, where: Where, notes: list[str]) -> pd.Series:
    if times.dt.tz is not None:
        return times.dt.tz_convert("UTC")
    if timezone is None:
        return times.dt.tz_localize("UTC")
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(f"--timezone {timezone}: no such zone; write it like Europe/Berlin") from error
    earlier, later = (
        times.dt.tz_localize(zone, ambiguous=np.full(len(times), summer), nonexistent="NaT").dt.tz_convert("UTC")
        for summer in (True, False)
    )
    if (skipped := earlier.isna() & times.notna()).any():
        row = int(skipped.to_numpy().argmax())
        raise InputError(f"{name}, {where(row)}: clocks in {timezone} skipped {times.iloc[row]}; is --timezone right?")
    twice = times[(earlier != later) & times.notna()]
    if twice.empty:
        return earlier
    newest_first = (times.diff() < pd.Timedelta(0)).sum() > (times.diff() > pd.Timedelta(0)).sum()
    for day, hour in (twice[::-1] if newest_first else twice).groupby(twice.dt.date):
        steps_back = (hour.diff() < -CLOCKS_GO_BACK).cumsum()
        if steps_back.max() == 1:
            second_time = hour.index[steps_back == 1]
            earlier[second_time] = later[second_time]
        else:
            notes.append(f"{name}: an hour came twice on {day}; its {counted(len(hour), 'row')} count as the first")
    return earlier
