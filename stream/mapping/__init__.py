"""Cells as records, for files and messages alike."""
