"""The milling quality dashboard."""

from typing import Any

from grafana_foundation_sdk.builders import dashboard

from grafana.panels import bars, board, coloured, dashed, lines, numbers, setting, states
from grafana.queries import chosen, latest, link, trend, variable, with_url

LINE, MEASURE = chosen("line"), chosen("line", "measure")
MEASURE_NAME = "{{line}} {{measure}}"


def quality() -> dashboard.Dashboard:
    def series(name: str) -> str:
        return with_url(f"scrapwatch_quality_{name}{{{MEASURE}}}")

    panels: list[Any] = [
        states(
            "Predictor",
            "Whether it still fits, and beat predicting the mean on parts that it had not seen.",
            {
                "1": ("beats the mean", "green"),
                "0": ("no better than the mean", "orange"),
                "-1": ("has stopped fitting", "red"),
            },
            latest(f"-({series('stopped_fitting')} == 1) or {series('skill')}", MEASURE_NAME),
        ).span(6),
        numbers(
            "Predicted out of tolerance",
            "Share of the newest 20 parts. Zero without limits, and absent for a predictor without skill.",
            "percentunit",
            latest(series("out_of_tolerance_ratio"), MEASURE_NAME),
        ).span(6),
        numbers(
            "Parts to measure",
            "They may be out of tolerance, or are unlike any in training. The link lists them.",
            "none",
            latest(series("parts_to_measure"), MEASURE_NAME),
        ).span(6),
        numbers(
            "Unlike any part in training",
            "Share of the newest 20 parts. Their predictions deserve less trust.",
            "percentunit",
            latest(series("unusual_ratio"), MEASURE_NAME),
        ).span(6),
        lines(
            "Parts left for each tool",
            "Until the measure reaches its limit. A tool is due when the low end meets the dashed line.",
            "none",
            *(
                trend(with_url(f"scrapwatch_tool_{name}{{{MEASURE}}}"), f"{MEASURE_NAME} {{{{tool}}}} {label}")
                for name, label in (
                    ("parts_left", "left"),
                    ("parts_left_low", "90% from"),
                    ("parts_left_high", "90% to"),
                    ("notice_parts", "due at"),
                )
            ),
        )
        .override_by_query("B", [coloured("gray"), setting("custom.lineWidth", 1)])
        .override_by_query("C", [coloured("gray"), setting("custom.lineWidth", 1)])
        .override_by_query("D", [coloured("red"), dashed()])
        .min(0)
        .span(24),
        lines(
            "Predicted and measured",
            "In the measure's own unit. A measurement is drawn when it arrives, often hours after its prediction.",
            "none",
            trend(series("predicted"), f"{MEASURE_NAME} predicted"),
            trend(series("measured"), f"{MEASURE_NAME} measured"),
            trend(series("predicted_low"), f"{MEASURE_NAME} 90% from"),
            trend(series("predicted_high"), f"{MEASURE_NAME} 90% to"),
            trend(series("tolerance"), f"{MEASURE_NAME} {{{{side}}}} limit"),
        )
        .override_by_query("C", [coloured("gray"), setting("custom.lineWidth", 1)])
        .override_by_query("D", [coloured("gray"), setting("custom.lineWidth", 1)])
        .override_by_query("E", [coloured("red"), dashed()])
        .span(24)
        .height(10),
        *(
            lines(
                title,
                "On the newest measured parts (live), on parts held out in training, and of predicting the mean.",
                unit,
                trend(series(name), f"{MEASURE_NAME} {{{{kind}}}}"),
            ).min(0)
            for title, name, unit in (
                ("Mean absolute error", "error", "none"),
                ("Error in percent", "error_percent", "percent"),
            )
        ),
        states(
            "Sensors",
            "The predictor does as well without a sensor that can go.",
            {"1": ("kept", "green"), "0": ("can go", "text")},
            latest(series("sensor_kept"), f"{MEASURE_NAME}: {{{{sensor}}}}"),
        ).height(8),
        bars(
            "Kept features",
            "Each one's share of the predictor's importance.",
            "percentunit",
            latest(f"sort_desc(topk(15, {series('feature_importance')}))", f"{MEASURE_NAME}: {{{{feature}}}}"),
        ),
    ]
    for panel in panels:
        panel.data_links([link("quality", "line", "measure")])
    return (
        board("quality", "Milling quality", "Quality predicted from signals, and how far to trust it.", panels)
        .with_variable(variable("line", "Line", "scrapwatch_quality_skill"))
        .with_variable(variable("measure", "Measure", f"scrapwatch_quality_skill{{{LINE}}}"))
    )
