"""PromQL and links, in which users' names stay names."""

from grafana_foundation_sdk.builders import dashboard, prometheus
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import VariableOption, VariableRefresh, VariableSort
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

PROMETHEUS = DataSourceRef(type_val="prometheus", uid="prometheus")


def chosen(*variables: str) -> str:
    """Matchers for the variables' values. Raw strings, since not every Grafana escapes a quote in a name."""
    return ", ".join(f"{name}=~`${{{name}:regex}}`" for name in variables)


def with_url(expression: str) -> str:
    """Adds the address of the monitor that each series is from, for links."""
    return f"({expression}) * on (instance) group_left (url) scrapwatch:url"


def trend(expression: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(PROMETHEUS).expr(expression).legend_format(legend).range()


def latest(expression: str, legend: str = "") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(PROMETHEUS).expr(expression).legend_format(legend).instant()


def rows(expression: str) -> prometheus.Dataquery:
    return latest(expression).format(PromQueryFormat.TABLE)


def link(page: str, *labels: str, source: str = "__field.labels") -> dashboard.DashboardLink:
    """To a page of the monitor. The query must come from `with_url`."""
    query = "&".join(f"{label}=${{{source}.{label}:percentencode}}" for label in labels)
    url = f"${{{source}.url:raw}}/{page}?{query}".removesuffix("?")
    return dashboard.DashboardLink("Open in Scrapwatch").url(url).target_blank(True)


def variable(name: str, title: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(title)
        .datasource(PROMETHEUS)
        .query(f"label_values({series}, {name})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.NATURAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(VariableOption(selected=True, text="All", value="$__all"))
    )


def annotation(name: str, colour: str, expression: str, text: str) -> dashboard.AnnotationQuery:
    """Marks the times at which the expression is above zero."""
    return (
        dashboard.AnnotationQuery()
        .name(name)
        .datasource(PROMETHEUS)
        .enable(True)
        .icon_color(colour)
        .expr(expression)
        .step("1m")
        .title_format(name)
        .text_format(text)
    )
