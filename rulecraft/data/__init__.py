"""Frames, arrays and files as encoded columns."""
