"""A module for each command in `cli.COMMANDS`, with `configure(parser)` and `run(args)`. The rest are shared."""
