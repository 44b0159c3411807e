"""From a path or standard input to text, or to the array of a .npy file."""

import gzip
import io
import os
import sys
import zlib
from tokenize import TokenError
from typing import IO, Any

import charset_normalizer
import numpy as np

from cdsym.arithmetic import Array
from cdsym.errors import InputError, LimitError

MAX_BYTES = 1 << 30

_GZIP = b"\x1f\x8b"
_NPY = b"\x93NUMPY"
# Rows of digits are no prose, so they say too little to choose among all encodings.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def load(source: str | os.PathLike[str]) -> str | Array:
    """The content of `source`, known by its first bytes and not by its name."""
    try:
        if source == "-":
            return _content(_read(sys.stdin.buffer))
        with open(source, "rb") as file:
            if os.path.isfile(source) and file.peek(len(_NPY)).startswith(_NPY):
                return _array(source, mmap_mode="r")
            return _content(_read(file))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip data is damaged or cut short; compress it again") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; give the path of a readable table") from None


def _read(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(1 << 24):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_BYTES:
            raise LimitError(
                f"the content is past the limit of {MAX_BYTES:,} bytes; "
                "use an uncompressed .npy file, which may have any size"
            )
    return b"".join(pieces)


def _content(data: bytes) -> str | Array:
    if data.startswith(_GZIP):
        data = _read(gzip.GzipFile(fileobj=io.BytesIO(data)))
    if data.startswith(_NPY):
        return _array(io.BytesIO(data))
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10)
    # best() scores prose, and prefers "Î»" to a column named λ.
    match = min(matches, key=lambda match: len(str(match)), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            "this is not text; save a spreadsheet as CSV (UTF-8), or an array as .npy, "
            "and unpack any archive other than .gz"
        )
    return text


def _array(file: Any, **options: Any) -> Array:
    try:
        return np.asarray(np.load(file, allow_pickle=False, **options))
    except (
        ValueError,
        TypeError,
        SyntaxError,
        TokenError,
        EOFError,
        MemoryError,
        OverflowError,
    ) as error:
        raise InputError(
            f"the .npy data cannot be read ({error}); save an array of floats or integers"
        ) from None
