"""Models as Python."""
