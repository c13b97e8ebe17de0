"""From a path to bytes or text, within a size limit."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from rfbounds.errors import InputError
from rfbounds.model.text import printable

MAX_BYTES = 256 * 2**20  # after unpacking
MAX_VALUES = 10**8  # rows times columns

BACKSLASHES = r"in TOML, write text with backslashes in single quotes, as in '\gamma' or 'data\train.csv'"

_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content. Compression is known by content, not by name."""
    too_large = InputError(f"{path} is larger than the limit of {limit / 2**20:g} MB; use a part of it")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        advice = "check the path" if str(path).isprintable() else BACKSLASHES
        shown = printable(str(path), keeping="")
        raise InputError(f"cannot read {shown}: {error.strerror}; {advice}") from None
    for magic, unpack in _PACKED.items():
        if re.match(magic, content):
            try:
                content = unpack(io.BytesIO(content)).read(limit + 1)
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"{path} is damaged or cut short ({error}); fetch it again") from None
    if len(content) > limit:
        raise too_large
    if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)", content[:200], re.IGNORECASE):
        raise InputError(f"{path} is a web page, not data; the download probably failed, so fetch it again")
    if not content.strip():
        raise InputError(f"{path} is empty; give a file with data in it")
    return content


def decode(content: bytes, path: Path) -> str:
    """Return text with plain line ends. It is Unicode, or else Windows-1252, as older spreadsheets save it."""
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf, preemptive_behaviour=False
    )
    # Its own ranking, by how much a text looks like prose, often takes a lone γ in UTF-8 for two Latin letters.
    best = max(readings, key=lambda reading: reading.multi_byte_usage, default=None)
    if best is None or "\0" in (text := str(best)):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor another format that is read"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def check_unpacked(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB; use a part of it")


def check_size(path: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise InputError(
            f"{path} has {rows} × {columns} values, over the limit of {MAX_VALUES:,}; use a part of it"
        )


@contextmanager
def library_errors(path: Path, kind: str) -> Iterator[None]:
    """Turn what goes wrong in an optional library that reads this kind of file into an InputError."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"reading {path} needs {error.name or f'a newer library ({error})'}; install it with: "
            "pip install pyarrow openpyxl --upgrade (the extra 'tables')"
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these readers have no common error class
        raise InputError(f"{path} is a damaged {kind}, or is cut short ({error}); save it again") from None
