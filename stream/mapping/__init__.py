"""A plant's own messages, read as records."""
