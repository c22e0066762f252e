"""A path, a pipe or standard input as a file that can be read more than once."""

import gzip
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import IO, Any

from attrs import frozen

from rulecraft.data.files.options import file_option
from rulecraft.errors import RulecraftError
from rulecraft.support.atomic import FilePath

_FORMAT_BY_START = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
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

    @contextmanager
    def open(self, encoding: str | None = "utf-8-sig") -> Iterator[IO[Any]]:
        """The file's text or, with no encoding, its bytes."""
        with reading(self.label):
            if _stamp(self.path) != self.stamp:
                raise RulecraftError(f"{self.label} has changed in the meantime. Read it again.")
            mode, newline = ("r", "") if encoding else ("rb", None)
            with self.path.open(mode, encoding=encoding, newline=newline) as file:
                yield file

    def read(self, start: int, size: int) -> bytes:
        with self.open(None) as file:
            file.seek(start)
            return bytes(file.read(size))


def open_input(path: FilePath, encoding: str | None) -> tuple[InputFile, str]:
    """The file that a path names, and its format. Text comes as UTF-8."""
    label = "standard input" if path == "-" else repr(str(path))
    with reading(label):
        if path != "-" and Path(path).is_file():
            source = InputFile(Path(path).resolve(), label, _stamp(Path(path)))
        else:
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
                source = _scratch_copy(file, label)
    if source.read(0, 2) == b"\x1f\x8b":
        with reading(label), gzip.open(source.path) as unpacked:
            source = _scratch_copy(unpacked, label)
    start, ending = source.read(0, 8), Path(str(path).lower().removesuffix(".gz")).suffix[1:]
    for mark, name in _UNREAD_BY_START.items():
        if start.startswith(mark):
            raise RulecraftError(f"{label} is in {name} format. Unpack it, or save it as CSV.")
    found = _FORMAT_BY_START.get(start[:5]) or _FORMAT_BY_START.get(start[:4], ending)
    if found in _FORMAT_BY_START.values():
        return source, found
    if encoding:
        with source.open(encoding) as text:
            source = _scratch_copy(text, label)
    with source.open() as text:
        if (beginning := text.read(256)).count("\0") > 1:  # as in UTF-16
            raise UnicodeError
    is_json = beginning.lstrip().removeprefix("[").lstrip().replace(" ", "").startswith('{"')
    return source, "jsonl" if is_json or ending == "jsonl" else "csv"


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn the errors of opening and decoding a file into the user's."""
    try:
        yield
    except UnicodeError as error:
        raise RulecraftError(
            f"Cannot read {label}: it is not text in the expected encoding, by default UTF-8. "
            f"Name its encoding, as in {file_option('encoding', 'cp1252')} or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RulecraftError(f"Cannot unpack {label}: it is damaged or cut off.") from error
    except OSError as error:
        raise RulecraftError(f"Cannot read {label}: {error.strerror}.") from error


def _scratch_copy(file: Any, label: str) -> InputFile:
    """Bytes or text as a file in a private temporary folder, which lives as long as the result."""
    path = Path(mkdtemp(prefix="rulecraft-"), "data")
    with ExitStack() as removal:
        removal.callback(rmtree, path.parent, ignore_errors=True)
        with path.open("wb") as copy:
            while block := file.read(2**20):
                copy.write(block.encode() if isinstance(block, str) else block)
        source = InputFile(path, label, _stamp(path))
        weakref.finalize(source, removal.pop_all().close)
    return source


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns
