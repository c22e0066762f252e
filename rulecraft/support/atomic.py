"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from rulecraft.errors import RulecraftError

type FilePath = str | os.PathLike[str]


@contextmanager
def atomic_writer(path: FilePath) -> Iterator[TextIO]:
    """A UTF-8 text file that takes the place of `path` only if the block succeeds."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must be written to, never replaced.
            with Path(path).open("w", encoding="utf-8", newline="") as file:
                yield file
            return
        with suppress(FileNotFoundError):
            Path(path).stat()  # This raises an OSError at a loop of links, which resolve() may not.
        target = Path(path).resolve()
        draft = target.with_name(f".rulecraft-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RulecraftError(f"Cannot write {str(path)!r}: {error.strerror}.") from error


def write_text(path: FilePath, text: str) -> None:
    """Write the text atomically."""
    with atomic_writer(path) as file:
        file.write(text)
