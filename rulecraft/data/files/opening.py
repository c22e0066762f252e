"""A path, a pipe or standard input as a file that can be read more than once."""

import gzip
import shutil
import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal, TextIO

from attrs import frozen

from rulecraft.data.files.options import file_option
from rulecraft.errors import RulecraftError
from rulecraft.support.atomic import FilePath

Format = Literal["csv", "jsonl", "parquet", "xlsx"]

_BLOCK = 2**20
_PATTERN_CHARACTERS = frozenset("*?[\\")
_FORMAT_BY_SUFFIX: dict[str, Format] = {".parquet": "parquet", ".xlsx": "xlsx", ".jsonl": "jsonl"}
_FORMAT_BY_START: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
_GZIP_START = b"\x1f\x8b"
_UNREAD_BY_START = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\xd0\xcf\x11\xe0": "Excel's old xls",
}


@frozen
class InputFile:
    """A regular file, what messages call it, and its size and time when it was opened."""

    path: Path
    label: str
    stamp: tuple[int, int]

    @property
    def size(self) -> int:
        return self.stamp[0]

    def open(self, encoding: str = "utf-8-sig") -> TextIO:
        self.check_unchanged()
        return self.path.open(encoding=encoding, newline="")

    def check_unchanged(self) -> None:
        if not self.path.exists() or _stamp(self.path) != self.stamp:
            raise RulecraftError(f"{self.label} has changed since it was opened. Read it again.")


def open_input(path: FilePath, encoding: str | None) -> tuple[InputFile, Format]:
    """The file that a path names, and its format. Text comes as UTF-8."""
    label = "standard input" if path == "-" else repr(str(path))
    with reading(label):
        source = _regular_file(path, label)
        if _start(source).startswith(_GZIP_START):
            with gzip.open(source.path) as file:
                source = _scratch_copy(iter(lambda: file.read(_BLOCK), b""), label)
        start, suffix = _start(source), Path(str(path).lower().removesuffix(".gz")).suffix
        for mark, name in _UNREAD_BY_START.items():
            if start.startswith(mark):
                raise RulecraftError(f"{label} is in {name} format. Unpack it, or save it as CSV.")
        marked = (name for mark, name in _FORMAT_BY_START.items() if start.startswith(mark))
        found = next(marked, _FORMAT_BY_SUFFIX.get(suffix))
        if found in ("parquet", "xlsx"):
            return source, found
        if encoding:
            with source.open(encoding) as text:
                source = _scratch_copy(map(str.encode, iter(lambda: text.read(_BLOCK), "")), label)
        with source.open() as text:
            beginning = text.read(256)
        if "\0" in beginning:
            raise _not_text(label)
        is_json = beginning.lstrip().removeprefix("[").lstrip().replace(" ", "").startswith('{"')
        return source, found or ("jsonl" if is_json else "csv")


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn the errors of opening and decoding a file into the user's."""
    try:
        yield
    except UnicodeError as error:
        raise _not_text(label) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RulecraftError(f"Cannot unpack {label}: it is damaged or cut off.") from error
    except OSError as error:
        raise RulecraftError(f"Cannot read {label}: {error.strerror}.") from error


def _scratch_copy(blocks: Iterable[bytes], label: str) -> InputFile:
    """These bytes as a file in a private temporary folder, which lives as long as the result."""
    folder = mkdtemp(prefix="rulecraft-")
    path = Path(folder, "data")
    try:
        with path.open("wb") as file:
            file.writelines(blocks)
    except BaseException:
        shutil.rmtree(folder)
        raise
    source = InputFile(path, label, _stamp(path))
    weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    return source


def _regular_file(path: FilePath, label: str) -> InputFile:
    if path != "-" and Path(path).is_file():
        whole = Path(path).resolve()
        # DuckDB takes some characters for a pattern, and only names that are valid text.
        if _PATTERN_CHARACTERS.isdisjoint(whole.as_posix()) and str(whole).isprintable():
            return InputFile(whole, label, _stamp(whole))
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        return _scratch_copy(iter(lambda: file.read(_BLOCK), b""), label)


def _start(source: InputFile) -> bytes:
    with source.path.open("rb") as file:
        return file.read(8)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _not_text(label: str) -> RulecraftError:
    return RulecraftError(
        f"Cannot read {label}: it is not text in the expected encoding, by default UTF-8. "
        f"Name its encoding, as in {file_option('encoding', 'cp1252')} or utf-16."
    )
