"""Universal Binary JSON, in which XGBoost saves its models by default."""

from io import BytesIO
from typing import Any

import numpy as np

_NUMBERS = {
    marker.encode(): np.dtype(layout)
    for marker, layout in zip(
        "iUIlLdD", ["i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"], strict=True
    )
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(content: bytes) -> Any:
    """The document as `json.loads` would give it. A ValueError if it is damaged."""
    stream = BytesIO(content)
    return _value(stream, _take(stream))


def _take(stream: BytesIO, size: int = 1) -> bytes:
    if len(taken := stream.read(size)) != size:
        raise ValueError("it ends too soon")
    return taken


def _numbers(stream: BytesIO, marker: bytes, count: int) -> Any:
    if marker not in _NUMBERS:
        raise ValueError(f"byte {stream.tell():,} is out of place")
    layout = _NUMBERS[marker]
    return np.frombuffer(_take(stream, count * layout.itemsize), layout).tolist()


def _text(stream: BytesIO, marker: bytes) -> str:
    return _take(stream, _numbers(stream, marker, 1)[0]).decode()


def _value(stream: BytesIO, marker: bytes) -> Any:
    match marker:
        case b"{":
            keys = iter(lambda: _take(stream), b"}")
            return {_text(stream, key): _value(stream, _take(stream)) for key in keys}
        case b"[":
            return _array(stream)
        case b"S":
            return _text(stream, _take(stream))
        case _:
            return _CONSTANTS[marker] if marker in _CONSTANTS else _numbers(stream, marker, 1)[0]


def _array(stream: BytesIO) -> Any:
    """XGBoost gives every array a count, and arrays of numbers a type too."""
    marker, kind = _take(stream), None
    if marker == b"$":
        kind, marker = _take(stream), _take(stream)
    if marker != b"#":
        raise ValueError("an array has no count")
    (count,) = _numbers(stream, _take(stream), 1)
    if kind:
        return _numbers(stream, kind, count)
    return [_value(stream, _take(stream)) for _ in range(count)]
