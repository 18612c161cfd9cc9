class StorageError(Exception):
    """The data folder cannot be opened or written. The message is for the user and names the cause."""


class ArchiveError(StorageError):
    """An archive file is missing or damaged, so trying again will not help."""
