"""Running SQL on an engine, with nothing sent but a SELECT."""
