"""Findings as HTML that needs no other file: the pages of the monitor, and the reports of the commands."""
