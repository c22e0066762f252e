"""The types of a file's cells, inferred from their text."""
