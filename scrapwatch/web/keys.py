"""What request handlers find in the application."""

from aiohttp import web

from scrapwatch.metrics.exposition import Exposition
from scrapwatch.service.monitor import Monitor

MONITOR = web.AppKey("monitor", Monitor)
EXPOSITION = web.AppKey("exposition", Exposition)
TOKEN = web.AppKey("token", str)  # empty where none is needed
