"""Models as Java."""
