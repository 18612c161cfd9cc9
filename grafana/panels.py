"""The few kinds of panel that the dashboards are made of, and the dashboard around them."""

from collections.abc import Mapping, Sequence
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders.prometheus import Dataquery
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from grafana.queries import PROMETHEUS

TAG = "scrapwatch"
Words = Mapping[str, tuple[str, str]]  # the text and the colour that stand for a value


def board(uid: str, title: str, description: str, panels: Sequence[Any]) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    others.build().placement = None  # type: ignore[assignment]  # the SDK would hide the links in a menu
    built = (
        dashboard.Dashboard(title)
        .uid(f"{TAG}-{uid}")
        .description(description)
        .tags([TAG])
        .readonly()
        .time("now-8h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
    )
    for number, panel in enumerate(panels, start=1):
        built.with_panel(panel.id(number))
    return built


def lines(title: str, description: str, unit: str, *queries: Dataquery) -> timeseries.Panel:
    """In steps, since a finding holds from one window to the next."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(style.LegendDisplayMode.LIST)
    return (
        _panel(timeseries.Panel(), title, description, queries)
        .unit(unit)
        .line_interpolation(style.LineInterpolation.STEP_AFTER)
        .line_width(2)
        .legend(legend.placement(style.LegendPlacement.BOTTOM))
    )


def timeline(title: str, description: str, words: Words, query: Dataquery) -> statetimeline.Panel:
    return (
        _panel(statetimeline.Panel(), title, description, [query])
        .mappings([_mapping(words)])
        .color_scheme(_fixed("text"))
        .per_page(10)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def bars(title: str, description: str, unit: str, query: Dataquery) -> bargauge.Panel:
    return (
        _panel(bargauge.Panel(), title, description, [query])
        .unit(unit)
        .min(0)
        .display_name(_legend(query))
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .color_scheme(_fixed("blue"))
        .reduce_options(_last())
    )


def numbers(title: str, description: str, unit: str, query: Dataquery) -> stat.Panel:
    return _tiles(title, description, query).unit(unit).color_mode(style.BigValueColorMode.NONE)


def states(title: str, description: str, words: Words, query: Dataquery) -> stat.Panel:
    return (
        _tiles(title, description, query)
        .mappings([_mapping(words)])
        .color_scheme(_fixed("text"))
        .color_mode(style.BigValueColorMode.VALUE)
    )


def listing(title: str, description: str, columns: Mapping[str, str], query: Dataquery) -> table.Panel:
    """`columns` holds the heading of each label that is shown. A unit belongs on one column: it would format names."""
    names = list(columns)
    order = {"indexByName": {name: place for place, name in enumerate(names)}, "renameByName": dict(columns)}
    return (
        _panel(table.Panel(), title, description, [query])
        .span(24)
        .no_value("None")  # for a table without rows, but Grafana would put it in empty cells too
        .override_by_regexp(".*", [setting("noValue", "")])
        .with_transformation(model.DataTransformerConfig("filterFieldsByName", options={"include": {"names": names}}))
        .with_transformation(model.DataTransformerConfig("organize", options=order))
    )


def setting(name: str, value: object) -> model.DynamicConfigValue:
    return model.DynamicConfigValue(name, value)


def flags(words: Words) -> list[model.DynamicConfigValue]:
    """Settings that colour a table's column."""
    return [setting("mappings", [_mapping(words)]), setting("custom.cellOptions", {"type": "color-background"})]


def dashed() -> model.DynamicConfigValue:
    return setting("custom.lineStyle", {"fill": "dash", "dash": [6, 6]})


def coloured(colour: str) -> model.DynamicConfigValue:
    return setting("color", _fixed(colour).build())


def _panel(panel: Any, title: str, description: str, queries: Sequence[Dataquery]) -> Any:
    targets = [query.ref_id(chr(ord("A") + number)) for number, query in enumerate(queries)]
    return panel.title(title).description(description).datasource(PROMETHEUS).targets(targets).span(12).height(8)


def _tiles(title: str, description: str, query: Dataquery) -> stat.Panel:
    return (
        _panel(stat.Panel(), title, description, [query])
        .height(5)
        .graph_mode(style.BigValueGraphMode.NONE)
        .text_mode(style.BigValueTextMode.VALUE_AND_NAME)
        .reduce_options(_last())
    )


def _legend(query: Dataquery) -> str:
    """A bar gauge leaves a lone bar unnamed unless it has a display name."""
    return str(query.build().legend_format).replace("{{", "${__field.labels.").replace("}}", "}")


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def _mapping(words: Words) -> model.ValueMap:
    return model.ValueMap({value: model.ValueMappingResult(text, colour) for value, (text, colour) in words.items()})
