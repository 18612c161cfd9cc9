"""The text of `/metrics`."""

import asyncio
import time
from collections.abc import Iterable
from itertools import chain

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.metrics_core import Metric as Family

from scrapwatch.engine.board import Board
from scrapwatch.metrics.catalogue import Metric, Samples
from scrapwatch.metrics.findings import finding_samples
from scrapwatch.metrics.health import health_samples
from scrapwatch.metrics.predictors import quality_samples
from scrapwatch.service.silence import Silence
from scrapwatch.settings import Settings

RENDERING_SHARE = 0.05  # of the time, at most


class Exposition:
    """Findings can be tens of thousands of series, so they are rendered when they change and not when scraped."""

    def __init__(self, board: Board, silence: Silence, settings: Settings, url: str) -> None:
        self._board, self._silence, self._settings, self._url = board, silence, settings, url
        self._revision = board.revision
        self._findings = self._render_findings()  # now, or the first scrape after a restart would resolve every alert

    def text(self) -> bytes:
        return _render(health_samples(self._board, self._silence.lines, self._settings, self._url)) + self._findings

    async def keep_fresh(self) -> None:
        while True:
            began = time.monotonic()
            if self._revision != self._board.revision:
                self._revision = self._board.revision
                self._findings = await asyncio.to_thread(self._render_findings)
            await asyncio.sleep(max(0.05, min((time.monotonic() - began) / RENDERING_SHARE, 10)))

    def _render_findings(self) -> bytes:
        # No record will ever close the causes of a line that was handed to another monitor.
        lines = [line for line in self._board.lines.values() if self._settings.service.owns(line.name)]
        measures = self._settings.measures
        return _render(chain(*map(finding_samples, lines), *(quality_samples(line, measures) for line in lines)))


class _Families:
    def __init__(self, samples: Samples) -> None:
        self._families: dict[Metric, GaugeMetricFamily | CounterMetricFamily] = {}
        for metric, labels, value in samples:
            if metric not in self._families:
                kind = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
                self._families[metric] = kind(metric.name, metric.help, labels=metric.labels)
            self._families[metric].add_metric(labels, value)

    def collect(self) -> Iterable[Family]:
        return self._families.values()


def _render(samples: Samples) -> bytes:
    return generate_latest(_Families(samples))
