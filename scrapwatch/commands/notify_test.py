"""`scrapwatch notify-test`: one message to each destination, with no monitor."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from analysis.vocabulary import listed
from scrapwatch.errors import UsageError
from scrapwatch.notify.destinations import VARIABLE, Destination, Link, Message, read_destinations
from scrapwatch.notify.messages import is_local, signature
from scrapwatch.settings import load
from stream.errors import DeliveryError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="the monitor's settings, in TOML")
    parser.epilog = f"The addresses come from {VARIABLE}, and from each variable named like {VARIABLE}_TEAMS."


def run(args: argparse.Namespace) -> None:
    settings = load(args.config)
    if not (destinations := read_destinations(settings.notify)):
        raise UsageError(f"nobody is notified: set {VARIABLE}, such as to mailto://SERVER?from=SENDER&to=RECIPIENT")
    url = settings.service.address(settings.service.host, settings.service.port)

    def send(destination: Destination) -> str | None:
        audience = destination.audience
        lines = "every line" if audience.lines is None else listed(audience.lines)
        text = f"You will be told here of {listed(audience.topics)}, for {lines}. This link opens the monitor:"
        return destination.send(Message("Scrapwatch: a test message", [text, Link(f"{url}/"), signature(url)]))

    failed = 0
    with ThreadPoolExecutor(len(destinations)) as threads:
        for destination, failure in zip(destinations, threads.map(send, destinations), strict=True):
            print(f"{destination.name}: {f'not delivered: {failure}' if failure else 'delivered'}", flush=True)
            failed += failure is not None
    print(f"Links lead to {url}." + " Other PCs cannot open that: set `service.host` or `service.url`." * is_local(url))
    if failed:
        raise DeliveryError(f"{failed} of {len(destinations)} test messages failed")
