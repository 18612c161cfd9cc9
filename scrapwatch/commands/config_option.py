"""`--config`, which many parts of one command ask for."""

from argparse import Namespace

from scrapwatch.settings import Settings, load


def configured(args: Namespace, every: str | None = None) -> Settings:
    """The file is read by the first call alone, since a pipe is empty after that. See `load` for `every`."""
    if "configured" not in args:
        args.configured = load(args.config, every)
    return args.configured
