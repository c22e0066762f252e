"""Text saved as a file, and read."""

import rulecraft as rc


def read_text(folder, content, name="data.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rc.read_table(folder / name, **options)


def column_of(cells, separator=","):
    """A file whose column x has these cells."""
    return f"k{separator}x\n" + "".join(f'k{separator}"{cell}"\n' for cell in cells)
