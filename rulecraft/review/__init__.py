"""Reading, measuring and changing a fitted model."""
