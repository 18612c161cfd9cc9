"""The command line. Only the chosen command is imported, so `--help` answers at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from analysis.errors import AnalysisError
from scrapwatch.errors import UsageError
from storage.errors import StorageError
from stream.errors import DeliveryError, InputError

COMMANDS = {
    "demo": "watch a simulated plant, with no broker",
    "serve": "run the monitor",
    "send": "publish files as records, to Kafka or to a monitor",
    "causes": "find the causes of each error code in a file",
    "replay": "show the alerts that a file's history would have raised",
    "compare": "compare classifiers and ranking methods on a file",
    "quality": "train and prune predictors of quality measures",
    "summarise": "turn sensor signals into summaries",
    "dry-run": "show how a topic's next messages would be read",
    "rejected": "list the messages that a monitor could not read, or retry them",
    "export": "save a monitor's parts, findings or predictions to a file",
    "backup": "save all that a running monitor has stored",
    "restore": "make a data folder from a backup",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="scrapwatch", description="Tells a factory why its parts are failing now.")
    parser.add_argument("--version", action="version", version=version("scrapwatch"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if words[:1] == [name]:
            module = import_module(f"scrapwatch.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (AnalysisError, DeliveryError, InputError, StorageError, UsageError, OSError) as error:
        parser.exit(1, f"scrapwatch: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
