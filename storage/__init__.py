"""The record type and DuckDB. All SQL is here."""
