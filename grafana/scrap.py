"""The plant overview and the root causes."""

from grafana_foundation_sdk.builders import dashboard, table, timeseries

from grafana.panels import bars, board, dashed, flags, lines, listing, numbers, setting, timeline
from grafana.queries import annotation, chosen, latest, link, rows, trend, variable, with_url

LINE, CODE = chosen("line"), chosen("line", "code")
CODE_NAME, FEATURE_NAME = "{{line}} {{code}}", "{{line}} {{code}}: {{feature}}"
ROW = "__data.fields"
PLACES = {
    "1": ("1st", "dark-blue"),
    "2": ("2nd", "semi-dark-blue"),
    "3": ("3rd", "blue"),
    "4": ("4th", "light-blue"),
    "5": ("5th", "super-light-blue"),
}
CAUSE_STATES = {
    "new": ("New", "red"),
    "returned": ("Returned after a fix", "red"),
    "acknowledged": ("Acknowledged", "orange"),
    "fix waiting": ("Fixed, being verified", "blue"),
}


def plant() -> dashboard.Dashboard:
    first_pass = with_url(f"scrapwatch_first_pass_yield_ratio{{{LINE}}}")
    about_yield = "Share of the newest parts that passed every check at the first attempt."
    panels = [
        numbers("First-pass yield", about_yield, "percentunit", latest(first_pass, "{{line}}"))
        .decimals(1)
        .data_links([link("")])
        .span(24),
        _open_causes(),
        bars(
            "Pareto of error codes",
            "Failed parts in each line's latest window, for the 15 most frequent codes.",
            "locale",
            latest(f"sort_desc(topk(15, {with_url(f'scrapwatch_failed_parts{{{CODE}}}')}))", CODE_NAME),
        ).data_links([link("finding", "line", "code")]),
        lines("First-pass yield over time", about_yield, "percentunit", trend(first_pass, "{{line}}"))
        .max(1)
        .data_links([link("")]),
        _scrap(),
    ]
    return _with_codes(board("plant", "Plant overview", "Yield, scrap and open causes of every line.", panels))


def causes() -> dashboard.Dashboard:
    leading = f"scrapwatch_feature_rank{{{CODE}}} <= 5"
    importance = with_url(f"scrapwatch_feature_importance{{{CODE}}} and {leading}")
    about_leads = "A ranking has a winner even on noise: only what stands under Open causes has passed the test."
    panels = [
        _open_causes(),
        lines(
            "Importance of the leads",
            f"The five leading features of each code. {about_leads}",
            "none",
            trend(importance, FEATURE_NAME),
        ).data_links([link("finding", "line", "code")]),
        timeline(
            "Rank of the leads",
            f"The place of each of those features in its code's ranking. {about_leads}",
            PLACES,
            trend(with_url(leading), FEATURE_NAME),
        ).data_links([link("finding", "line", "code")]),
        bars(
            "Leads now",
            f"Importance in the latest rankings. {about_leads}",
            "none",
            latest(f"sort_desc(topk(15, {importance}))", FEATURE_NAME),
        )
        .decimals(3)
        .data_links([link("finding", "line", "code")]),
        lines(
            "Failures among exposed parts",
            "For each open cause, the share of the parts with its bad values that failed.",
            "percentunit",
            trend(with_url(f"scrapwatch_cause_failure_ratio{{{CODE}}}"), FEATURE_NAME),
        )
        .min(0)
        .data_links([link("finding", "line", "code", "feature")]),
        _scrap(),
    ]
    built = board("causes", "Root causes", "What each error code goes with, and how that has changed.", panels)
    ranks = f"max by (line, code) (max_over_time(scrapwatch_rank_shift{{{CODE}}}[$__interval]))"
    moved = f"max by (line, code) (max_over_time(scrapwatch_importance_shift{{{CODE}}}[$__interval]))"
    values = f"max by (line, code, feature) (max_over_time(scrapwatch_cause_shifting{{{CODE}}}[$__interval]))"
    return (
        _with_codes(built)
        .annotation(annotation("Shift in ranks", "purple", ranks, CODE_NAME))
        .annotation(annotation("Shift in importance", "blue", moved, CODE_NAME))
        .annotation(annotation("Moving into the bad range", "orange", values, FEATURE_NAME))
    )


def _with_codes(built: dashboard.Dashboard) -> dashboard.Dashboard:
    open_now = f"group by (line, code, feature) (max_over_time(scrapwatch:cause{{{CODE}}}[$__interval]))"
    new = f"{open_now} unless on (line, code, feature) scrapwatch:cause offset $__interval"
    return (
        built.with_variable(variable("line", "Line", "scrapwatch_records_total"))
        .with_variable(variable("code", "Error code", f"scrapwatch_failed_parts{{{LINE}}}"))
        .annotation(annotation("New cause", "red", new, FEATURE_NAME))
    )


def _open_causes() -> table.Panel:
    columns = {
        "state": "State",
        "line": "Line",
        "code": "Error code",
        "feature": "Feature",
        "bad": "Bad values",
        "evidence": "Evidence",
        "Value": "Share of the code's scrap",
        "url": "Monitor",
    }
    share = (
        'scrapwatch:held{metric="cause_scrap_share_ratio"} * on (instance, line, code, feature)'
        f" group_left (state, bad, evidence) sgn(scrapwatch:cause{{{CODE}}})"
    )
    about = "Features that failures go with, beyond chance. Click one for the evidence."
    return (
        listing("Open causes", about, columns, rows(f"sort_desc({with_url(share)})"))
        .override_by_name("State", flags(CAUSE_STATES))
        .override_by_name(
            "Feature", [setting("links", [link("finding", "line", "code", "feature", source=ROW).build()])]
        )
        .override_by_name(columns["Value"], [setting("unit", "percentunit"), setting("decimals", 0)])
        .height(6)
    )


def _scrap() -> timeseries.Panel:
    return (
        lines(
            "Scrap by error code",
            "Share of the newest parts that failed with each code. Dashed: the share among the parts before them.",
            "percentunit",
            trend(with_url(f"scrapwatch_scrap_ratio{{{CODE}}}"), CODE_NAME),
            trend(with_url(f"scrapwatch_usual_scrap_ratio{{{CODE}}}"), f"{CODE_NAME} usual"),
        )
        .override_by_query("B", [dashed(), setting("custom.lineWidth", 1)])
        .min(0)
        .data_links([link("finding", "line", "code")])
        .span(24)
    )
