"""Working with tables where they are: in a database."""
