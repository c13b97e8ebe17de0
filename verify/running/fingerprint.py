"""Digests that change whenever a stored number could."""

import hashlib
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

import joblib

from verify.running.cells import Setting
from verify.running.instances import ArraySetting, ConvexFunction

MEASURING = ("rfbounds", "verify.models", "verify.running")  # no other code has a part in a stored number
LIBRARIES = ("numpy", "scipy", "scikit-learn", "mlxtend")


@cache
def source_digest() -> str:
    roots = [Path(str(files(package))) for package in MEASURING]
    paths = [path for root in roots for path in sorted(root.rglob("*.py"), key=Path.as_posix)]
    return joblib.hash([path.read_text(encoding="utf-8") for path in paths])


@lru_cache(maxsize=4096, typed=True)
def digest(value: object) -> str:
    """Return a digest of content, never of identity. Parts are digested apart, so that a data set is read only once."""
    if isinstance(value, Setting):
        return checksum(repr([(name, digest(item)) for name, item in sorted(value.items())]).encode())
    if isinstance(value, tuple) and any(isinstance(item, Setting) for item in value):
        return joblib.hash([digest(item) for item in value])
    if type(value) in (int, float, str, ArraySetting, ConvexFunction):
        return checksum(repr(value).encode())
    return joblib.hash(value)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
