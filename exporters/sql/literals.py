"""The ways in which engines spell numbers and text. Text never takes more than one line."""

import math
import re
import struct
import sys
from collections.abc import Callable
from decimal import Decimal
from itertools import groupby

from rulecraft.errors import RulecraftError

# A decimal of this many digits converts to a double in one correctly rounded division.
_SAFE_DIGITS = 15
_FLOAT32_DIGITS = 7
_SCALE = 2.0**512


def with_exponent(number: float) -> str:
    """A double where a literal without an exponent would be a decimal."""
    text = repr(number)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def is_short(number: float, digits: int = _SAFE_DIGITS) -> bool:
    """Whether the number is a plain decimal of few digits."""
    text = repr(abs(number)).removesuffix(".0")
    return "e" not in text and len(text.replace(".", "")) <= digits


def is_short_float32(number: float) -> bool:
    """Whether it is short, and unchanged if the engine narrows it to a float32 column's type."""
    return is_short(number, _FLOAT32_DIGITS) and (number,) == struct.unpack(
        "f", struct.pack("f", number)
    )


def sqlite_double(number: float) -> str:
    """SQLite may round twice, and so misread a decimal that is nearly midway between doubles."""
    size = abs(number)
    if size and not 1e-200 < size < 1e200:
        scale = _SCALE if size > 1 else 1 / _SCALE
        return f"({number / scale:.16e} * {scale:.16e})"
    text = repr(number)
    gap = size - math.nextafter(size, 0)
    if not size or ("e" not in text and abs(float(Decimal(text) - Decimal(number))) < 0.49 * gap):
        return text
    return f"{number:#.17g}"


def sqlserver_double(number: float) -> str:
    if 0 < abs(number) < sys.float_info.min:
        raise RulecraftError(f"SQL Server has no float as small as {number!r}. Rescale the column.")
    return with_exponent(number)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spliced(character: str, also: str = "") -> Callable[[str], str]:
    """Strings without escapes: a function such as `chr({})` gives each unprintable character."""

    def is_plain(text: str) -> bool:
        return text.isprintable() and not any(c in text for c in also)

    def spell(text: str) -> str:
        if is_plain(text):
            return _quoted(text)
        parts = [
            _quoted("".join(run)) if plain else " || ".join(character.format(ord(c)) for c in run)
            for plain, run in groupby(text, is_plain)
        ]
        return f"({' || '.join(parts)})"

    return spell


def escaped(code: Callable[[str], str], also: str = "", quote: str = "\\'") -> Callable[[str], str]:
    """Strings with backslash escapes: `code` spells unprintable characters and those in `also`."""
    short = {"\\": "\\\\", "'": quote, "\n": "\\n", "\r": "\\r", "\t": "\\t"}

    def one(c: str) -> str:
        return short.get(c) or (c if c.isprintable() and c not in also else code(c))

    return lambda text: f"'{''.join(map(one, text))}'"


def code_point(c: str) -> str:
    return f"\\u{ord(c):04x}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08x}"


def utf8_bytes(c: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in c.encode())


def utf16_units(c: str) -> str:
    return "".join(f"\\u{unit}" for unit in c.encode("utf-16-be").hex(" ", 2).split())


def postgres_string(text: str) -> str:
    """Backslashes depend on a setting, and drivers take % for a placeholder: E'' avoids both."""
    if "\0" in text:
        raise RulecraftError(f"PostgreSQL's text cannot hold the NUL in {text!r}. Remove it.")
    if text.isprintable() and not re.search(r"[\\%]", text):
        return _quoted(text)
    return "E" + escaped(code_point, also="%", quote="''")(text)


def redshift_string(text: str) -> str:
    """A backslash escapes what follows, and drivers take % for a placeholder: chr avoids both."""
    if "\0" in text:
        raise RulecraftError(f"Redshift's text cannot hold the NUL in {text!r}. Remove it.")
    return spliced("chr({})", also="\\%")(text)


def mysql_string(text: str) -> str:
    """Hexadecimal is the one form that no SQL mode, character set or driver changes."""
    if text.isascii() and text.isprintable() and not re.search(r"[\\%]", text):
        return _quoted(text)
    return f"_utf8mb4 x'{text.encode().hex()}'"


def sqlserver_string(text: str) -> str:
    if text.isprintable():
        return "N" + _quoted(text)
    return f"CAST(0x{text.encode('utf-16-le').hex()} AS nvarchar(max))"
