"""Rows in memory as a source."""
