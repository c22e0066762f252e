"""Tables from files: CSV, TSV, Parquet, JSON Lines, xlsx and standard input."""
