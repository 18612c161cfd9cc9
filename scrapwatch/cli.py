"""The command line. Only the chosen command is imported, so `--help` answers at once."""

import argparse
import gc
import io
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

from analysis.errors import AnalysisError
from scrapwatch.errors import UsageError
from scrapwatch.one_run import tune_for_one_run
from scrapwatch.output import discard
from storage.errors import StorageError
from stream.errors import DeliveryError, InputError
from stream.memory import TOO_LARGE

COMMANDS = {
    "open": "start the monitor and open the browser, to drop a file there",
    "demo": "watch a simulated plant, with no broker",
    "serve": "run the monitor",
    "send": "publish files as records, to Kafka or to a monitor",
    "retract": "take back a send, or a line's records in a span",
    "causes": "find the causes of each error code in a file",
    "contrast": "show what differs between two groups of a file's parts",
    "replay": "show the alerts that a file's history would have raised",
    "compare": "compare classifiers and ranking methods on a file",
    "quality": "train and prune predictors of quality measures",
    "tools": "work out the parts that each tool has left, from a file of wear",
    "predict": "predict new parts or recordings with a saved model",
    "recommend": "find the best settings that hold a saved model's limits",
    "summarise": "turn sensor signals into summaries",
    "dry-run": "show how a topic's next messages would be read",
    "rejected": "list the messages that a monitor could not read, or retry them",
    "notify-test": "send a test message to everyone whom the monitor notifies",
    "export": "save a monitor's parts, findings or predictions to a file",
    "backup": "save all that a running monitor has stored",
    "restore": "make a data folder from a backup",
}
BRIEF = ("causes", "contrast", "predict")  # these read a file and end


class _Once(argparse.Action):
    """argparse would keep the last value of an option that is given twice, and drop the other unsaid."""

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        words = " ".join(map(str, [flag, *(value if isinstance(value, list) else [value])]))
        value = self.const if self.nargs == 0 else value
        earlier, earlier_words = vars(args).setdefault("given_once", {}).setdefault(self.dest, (value, words))
        if earlier is not value and earlier != value:  # NaN differs from itself
            parser.error(f"give either {earlier_words} or {words}, not both")
        setattr(args, self.dest, value)


def main(argv: Sequence[str] | None = None) -> None:
    _print_any_letter()
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in BRIEF:
        tune_for_one_run()
    parser = argparse.ArgumentParser(prog="scrapwatch", description="Tells a factory why its parts are failing now.")
    parser.add_argument("--version", action="version", version=version("scrapwatch"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if words[:1] == [name]:
            module = import_module(f"scrapwatch.commands.{name.replace('-', '_')}")
            command.register("action", None, _Once)
            command.register("action", "store", _Once)
            command.register("action", "store_const", partial(_Once, nargs=0))
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    if argv is None and words[0] in BRIEF:
        gc.freeze()  # or Python would search the loaded libraries for cycles, several times, as it ends
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; Python would complain again on its last flush.
        discard(sys.stdout)
    except (AnalysisError, DeliveryError, InputError, StorageError, UsageError, OSError) as error:
        parser.exit(1, f"scrapwatch: {error}\n")
    except MemoryError:
        parser.exit(1, f"scrapwatch: the data is too large for the memory that is left: {TOO_LARGE}\n")
    except KeyboardInterrupt:
        parser.exit(130)


def _print_any_letter() -> None:
    """Files and pipes get UTF-8 whatever the locale. A terminal gets an escape for a letter that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
