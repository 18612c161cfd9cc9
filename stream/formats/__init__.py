"""Bytes as cells."""
