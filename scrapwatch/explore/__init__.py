"""Answers about the plant, a line, a feature and a part, from the ledger. Everything here blocks."""
