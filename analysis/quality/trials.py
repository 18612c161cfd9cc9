"""The settings that were tried, and what was measured. Advice learns from them. Part of the format of saved models."""

from msgspec import Struct


class Trials(Struct, frozen=True):
    """Each tuple has an entry for each measurement. The labels are those of `Folds`."""

    settings: dict[str, tuple[float | str | None, ...]]
    measured: tuple[float, ...]
    in_time: bool
    fold: tuple[int, ...]
    piece: tuple[int, ...]
    repeat: tuple[int, ...]
    block: tuple[int, ...]
    unit: tuple[int, ...]
