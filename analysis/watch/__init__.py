"""Follows a line from window to window: incidents, their fixes, and what shifted."""
