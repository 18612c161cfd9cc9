"""Exports as plants save them, read into tables, histories and records."""
