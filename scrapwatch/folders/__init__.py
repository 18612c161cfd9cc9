"""Following folders: when a file is read, and which of its rows are new."""
