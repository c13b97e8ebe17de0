"""Digests that change whenever a stored number could."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

PACKAGES = ("rfbounds", "verify")
_KNOWN: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


@cache
def source_digest() -> str:
    """Of every source file of both packages."""
    files = {}
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec
        root = Path(str(spec.origin)).parent
        for path in root.rglob("*.py"):
            files[f"{package}/{path.relative_to(root).as_posix()}"] = path.read_bytes().replace(
                b"\r\n", b"\n"
            )
    return digest(files)


def digest(value: Any) -> str:
    """Of content, never of identity: a data set by its numbers, and one of our functions by its name."""
    if is_dataclass(value) and not isinstance(value, type):
        if value not in _KNOWN:
            _KNOWN[value] = digest(
                {"": type(value).__name__} | {f.name: getattr(value, f.name) for f in fields(value)}
            )
        return _KNOWN[value]
    return hashlib.sha256(_content(value)).hexdigest()[:24]


def _content(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, np.ndarray):
        return (
            f"{value.dtype}{value.shape}".encode() + hashlib.sha256(np.ascontiguousarray(value).data).digest()
        )
    if isinstance(value, Mapping):
        return repr([(name, digest(value[name])) for name in sorted(value)]).encode()
    if isinstance(value, list | tuple):
        return repr([digest(item) for item in value]).encode()
    if callable(value):
        if value.__module__.split(".")[0] not in PACKAGES or "<" in value.__qualname__:
            raise TypeError(f"{value!r} is not part of the source digest, so its results cannot be stored")
        return f"{value.__module__}.{value.__qualname__}".encode()
    return repr(float(value) if isinstance(value, int) and abs(value) < 2**53 else value).encode()
