import argparse
import json

from scrapwatch.client import Client
from scrapwatch.commands.monitor_options import add_url_option


def configure(parser: argparse.ArgumentParser) -> None:
    add_url_option(parser)
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many, newest first (default: 20)")
    parser.add_argument("--retry", action="store_true", help="read them all again, with the monitor's present mapping")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    client = Client(args.url)
    answer = client.post("/api/rejected/retry") if args.retry else client.get(f"/api/rejected?limit={args.limit}")
    if args.json:
        print(json.dumps(answer, ensure_ascii=False))
    elif args.retry:
        print(
            "{stored:,} stored, {duplicates:,} duplicates, {:,} still rejected.".format(
                len(answer["rejected"]), **answer
            )
        )
    else:
        for kept in answer["rejected"]:
            place = ", ".join(
                f"{name} {kept[name]}" for name in ("topic", "partition", "offset") if kept[name] is not None
            )
            print(f"{kept['arrived']}  {place}\n  {kept['reason']}\n  {kept['message'][:200]!r}")
        status = client.get("/api/status")
        print(f"{status['rejected']:,} rejected messages are kept.")
        for name, folder in client.get("/api/folders")["folders"].items() if status.get("folders") else ():
            if folder["fault"]:
                print(f"Folder {name} is out of reach: {folder['fault']}")
            for own in folder["reasons"][: args.limit]:
                print(f"folder {name}, file {own['file']}\n  {own['reason']}")
            if folder["bad_files"]:
                print(f"{folder['bad_files']:,} of the files in folder {name} cannot be read.")
