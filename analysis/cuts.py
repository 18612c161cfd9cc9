"""Finds the stretches of a recording in which the tool cuts. Where that is in doubt, all of it is the cut."""

import re
from collections.abc import Mapping

import numpy as np

FRAME_SECONDS = 0.02
MIN_FRAME_SAMPLES = 5
MIN_FRAMES = 10
LOUD_SECONDS, LOUD_SHARE = 0.1, 0.02  # the cut's level is held so long, which a knock's is not
AIR_RATIO = 0.15  # of the cut's level
OFFSET_RATIO = 0.5  # a still signal up to this share of the level is a sensor's offset, or an idling spindle
PAUSE_SECONDS = 0.5  # a shorter one may be the gap between two teeth
FORCE_NAME = re.compile(r"f[xyzacfp]|.*(force|kraft).*", re.IGNORECASE)


def find_cut(channels: Mapping[str, np.ndarray], rate_hz: float) -> list[slice]:
    """One stretch for each pass, in order. Channels of unequal lengths share no clock, and are left whole."""
    frame, (count, *others) = max(MIN_FRAME_SAMPLES, round(FRAME_SECONDS * rate_hz)), {*map(len, channels.values())}
    if others or count < MIN_FRAMES * frame:
        return [slice(None)]
    air = _air(channels, frame, rate_hz / frame)
    starts, stops = np.flatnonzero(np.diff(air, prepend=True, append=True)).reshape(-1, 2).T
    gaps = starts[1:] - stops[:-1]
    pauses = gaps >= PAUSE_SECONDS * rate_hz / frame
    starts, stops = starts[np.r_[True, pauses]], stops[np.r_[pauses, True]]
    # A recording may begin or end between two teeth, too.
    between_teeth = gaps[~pauses].max(initial=0) + 1
    # The frame at either end of a pass is partly air.
    firsts = [0 if start <= between_teeth else (start + 1) * frame for start in starts]
    lasts = [count if len(air) - stop <= between_teeth else (stop - 1) * frame for stop in stops]
    passes = [slice(int(first), int(last)) for first, last in zip(firsts, lasts, strict=True) if last > first]
    return passes or [slice(None)]


def _air(channels: Mapping[str, np.ndarray], frame: int, frames_per_second: float) -> np.ndarray:
    """Forces decide where there are any. A steady cut is quiet beside chatter too, so other sensors need more signs."""
    if forces := [samples for name, samples in channels.items() if FORCE_NAME.fullmatch(name)]:
        return _quiet(forces, frame, frames_per_second)
    quiet = np.array([_quiet([samples], frame, frames_per_second) for samples in channels.values()])
    telling = quiet[quiet[:, 0] & quiet[:, -1]]
    return telling.all(axis=0) & (2 * len(telling) >= len(quiet))


def _quiet(channels: list[np.ndarray], frame: int, frames_per_second: float) -> np.ndarray:
    frames = [samples[: len(samples) // frame * frame].reshape(-1, frame) for samples in channels]
    variance = np.sum([own.var(axis=1, dtype=np.float64) for own in frames], axis=0)
    rms = np.sqrt(variance + np.sum([own.mean(axis=1, dtype=np.float64) ** 2 for own in frames], axis=0))
    held = int(np.clip(max(LOUD_SECONDS * frames_per_second, LOUD_SHARE * len(rms)), 3, len(rms)))
    loud = np.argsort(rms)[-held:]
    level, swing = rms[loud[0]], np.sqrt(np.median(variance[loud]))
    return (rms < AIR_RATIO * level) | ((rms < OFFSET_RATIO * level) & (np.sqrt(variance) < AIR_RATIO * swing))
