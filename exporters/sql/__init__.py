"""Models as SQL: one generator, and each dialect as data."""

from rulecraft.exporters.sql.names import output_names

__all__ = ["output_names"]
