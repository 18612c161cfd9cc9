class UsageError(Exception):
    """An option or setting is wrong. The message names it."""
