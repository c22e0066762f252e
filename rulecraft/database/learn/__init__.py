"""A database table as a source of training rows."""
