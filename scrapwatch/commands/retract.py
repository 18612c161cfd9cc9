"""`scrapwatch retract`: takes back a send, or a line's records in a span."""

import argparse
import sys
from collections.abc import Iterator
from urllib.parse import urlencode

import msgspec

from analysis.zones import moment, times_in
from scrapwatch.client import Client
from scrapwatch.commands.choice_options import add_span_options
from scrapwatch.commands.monitor_options import add_skip_option, add_url_option
from scrapwatch.commands.service_options import span_query
from scrapwatch.errors import UsageError
from scrapwatch.public.types import Retraction, Send, Share
from stream.names import counted

LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--send", metavar="ID", help="take back what this send brought")
    what.add_argument("--line", metavar="NAME", help="take back this line's records")
    what.add_argument("--undo", metavar="ID", help="put back what this retraction took")
    what.add_argument("--list", action="store_true", help="show the latest sends and retractions")
    add_span_options(parser)
    parser.add_argument("--read-again", action="store_true", help="with --line: then read its followed folders again")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_skip_option(parser)
    add_url_option(parser)
    parser.epilog = "It first says how many records and which findings this touches, and asks. Nothing is destroyed."


def run(args: argparse.Namespace) -> None:
    client = Client(args.url)
    if (args.since or args.until) and args.line is None:
        raise UsageError("--since and --until go with --line")
    if args.read_again and (args.line is None or args.since or args.until):
        raise UsageError("--read-again goes with --line, and without --since and --until")
    if args.list:
        print("\n".join(_listing(client)))
    elif args.undo is not None:
        stored = client.post(f"/api/retractions/undo?{urlencode({'id': args.undo})}")["stored"]
        print(f"Put back {counted(stored, 'record')}. The findings are being worked out again.")
    else:
        _retract(client, args)


def _retract(client: Client, args: argparse.Namespace) -> None:
    query = urlencode(span_query(args, client) | ({"line": args.line} if args.send is None else {"send": args.send}))
    preview = client.get(f"/api/retractions/preview?{query}")
    zones = client.get("/api/status")["timezones"]
    for share in msgspec.convert(preview["shares"], list[Share]):
        with times_in(zones.get(share.line)):
            print("\n".join(_account(share)), flush=True)
    if args.read_again:
        print("Only the rows that are still in the line's folders will return.")
    if not args.yes and not _confirmed():
        raise UsageError("nothing was taken back; answer yes, or give --yes")
    done = client.post(f"/api/retractions?{query}&through={preview['through']}" + "&read_again=true" * args.read_again)
    follows = " The findings are being worked out again." if done["records"] else ""
    print(f"Took back {counted(done['records'], 'record')}.{follows}")
    undo = f"To undo it: scrapwatch retract --undo {done['id']}"
    print("The line's folders are being read again." if args.read_again else undo)


def _confirmed() -> bool:
    print("Take them back? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _account(share: Share) -> Iterator[str]:
    yield f"Line {share.line}: {counted(share.records, 'record')}, from {moment(share.first)} to {moment(share.last)}."
    if share.shared:
        yield f"  Not taken, since another send or the line itself brought them too: {counted(share.shared, 'record')}."
    yield "  Findings that will be worked out again:" if share.findings else "  No finding is touched."
    yield from (f"    {sentence}." for sentence in share.findings)


def _listing(client: Client) -> Iterator[str]:
    sends = msgspec.convert(client.get(f"/api/sends?limit={LISTED}")["sends"], list[Send])
    retractions = msgspec.convert(client.get("/api/retractions")["retractions"], list[Retraction])
    void = {own.send for own in retractions if not own.undone}
    zones = client.get("/api/status")["timezones"]
    yield "Sends:" if sends else "No sends."
    for send in sends:
        first, last, arrived = (moment(at, zones.get(send.line)) for at in (send.first, send.last, send.arrived))
        records = f"{counted(send.records, 'record')} of {send.line}, {first} to {last}"
        yield f"  {send.id}  sent {arrived}: {records}" + " (taken back)" * (send.id in void)
    yield "Retractions:" if retractions else "No retractions."
    for own in retractions[:LISTED]:
        zone, ends = zones.get(own.line), (("since", own.since), ("until", own.until))
        span = "".join(f" {word} {moment(at, zone)}" for word, at in ends if at)
        what = f"send {own.send}" if own.send else f"{own.line}{span}"
        undone = " (undone)" * bool(own.undone)
        yield f"  {own.id}  {moment(own.time, zone)}: {counted(own.records, 'record')} of {what}{undone}"
