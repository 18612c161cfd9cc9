class StorageError(Exception):
    """The data folder cannot be opened or written. The message is for the user and names the cause."""
