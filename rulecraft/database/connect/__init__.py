"""Connections to users' databases, for reading only."""
