"""Answers for many rows at once."""
