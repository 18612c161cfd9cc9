"""Milling cuts as files and messages, and their summaries worked out without the product's code."""

import json
import statistics

import numpy as np
from scipy.signal import get_window, welch

RATE_HZ = 2_000
TIME = "2026-03-02T06:00:00Z"


def forces(seed=0, count=1_500):
    angle, noise = 2 * np.pi * 100 * np.arange(count) / RATE_HZ, np.random.default_rng(seed).normal(0, 9, (3, count))
    samples = noise + np.array([200 + 120 * np.sin(angle), -80 + 90 * np.cos(angle), 60 + 20 * np.sin(2 * angle)])
    return dict(zip(("Fx", "Fy", "Fz"), samples.round(3).tolist(), strict=True))


def dynoware(channels, date=" ", time=" ", rate=RATE_HZ):
    header = {
        "Path": "C:\\Cuts\\",
        "Filename": "cut.dwd",
        "Setup ID": 0,
        "Filename 1": " ",
        "Date": date,
        "Time": time,
        "Sampling rate [Hz]": rate,
        "Measuring time [s]": 50,
        "Cycles": 1,
        "Samples per channel": 100_001,
        "Cycle No": 1,
    }
    lines = ["DynoWare,Version 2.5.1.2", *(f"{key}:,{value}" for key, value in header.items())]
    lines += [",".join(["Time", *channels]), "s" + ",N" * len(channels)]
    rows = enumerate(zip(*channels.values(), strict=True))
    return "\n".join([*lines, *(",".join(map(str, [f"{2 + at / RATE_HZ:g}", *row])) for at, row in rows), ""])


def labview(channels, timed=True):
    def row(key, value):
        return "\t".join([key, *[str(value)] * len(channels), ""])

    lines = ["LabVIEW Measurement\t", "Writer_Version\t2", "Separator\tTab", "***End_of_Header***\t", "\t"]
    lines += [row("Date", "2026/03/02"), row("Time", "06:00:00.0000000000000000000"), row("X_Dimension", "Time")]
    lines += [row("Delta_X", 1 if timed else 1 / RATE_HZ), "***End_of_Header***"]
    lines.append("\t".join(["X_Value", *channels, "Comment"]))
    for at, samples in enumerate(zip(*channels.values(), strict=True)):
        lines.append("\t".join([f"{at / RATE_HZ:.6f}" * timed, *map(str, samples), *["1st cut"] * (at == 0)]))
    return "\r\n".join([*lines, ""])


def signal(part, line="mill-1", **fields):
    cut = {"line": line, "part": part, "time": TIME, "rate_hz": RATE_HZ, "channels": {"fz": [1, 2, 3]}}
    return json.dumps(cut | fields).encode()


def expected_summary(channels, rate_hz=RATE_HZ):
    channels = {name.lower(): samples for name, samples in channels.items()}
    channels["fa"] = [(x * x + y * y) ** 0.5 for x, y in zip(channels["fx"], channels["fy"], strict=True)]
    summary, length = {"summary_version": 2, "air_seconds": 0}, rate_hz // 4
    window, hz = get_window("flattop", length), np.arange(1, length // 2 + 1) * rate_hz / length
    for name, samples in channels.items():
        _, power = welch(np.array(samples), 1, "flattop", length, length - length // 4, scaling="spectrum")
        amplitudes = [*np.sqrt(2 * power[1:-1]), np.sqrt(power[-1])]
        for domain, series in (("ts", samples), ("fd", amplitudes)):
            five = [min(series), *statistics.quantiles(series, method="inclusive"), max(series)]
            for label, value in zip(("min", "q1", "median", "q3", "max"), five, strict=True):
                summary[f"{name}_{domain}_{label}"] = value
        summary[f"{name}_ts_rms"] = statistics.fmean(x * x for x in samples) ** 0.5
        squares = np.square(amplitudes)
        near = abs(hz - hz[squares.argmax()]) <= 5 * hz[0]
        summary[f"{name}_fd_dominant_hz"] = statistics.fmean(hz[near], squares[near])
        for centre in (63, 125, 250, 500, 1000):
            band = np.round(np.log2(hz / 62.5)).clip(0) == round(np.log2(centre / 62.5))
            energy = squares[band].sum() / 2 * window.sum() ** 2 / (length * np.square(window).sum())
            summary[f"{name}_fd_band_{centre}"] = energy**0.5
    return summary
