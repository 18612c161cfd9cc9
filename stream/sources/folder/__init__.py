"""A folder in which gauges and machines drop or extend their files. Nothing here writes to it."""
