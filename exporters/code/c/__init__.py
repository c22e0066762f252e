"""Models as C."""
