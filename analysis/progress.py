from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many steps are finished, and how many there are."""


def silent(step: str, done: int, total: int) -> None:
    """The progress report of callers who want none."""
