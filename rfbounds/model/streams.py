"""Named random streams: one for each seed, source of randomness and trial."""

import zlib

import numpy as np


def stream(seed: int, source: str, trial: int) -> np.random.Generator:
    """Return a fresh generator. Sizes and step sizes are not in the key, so settings share their draws."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(source.encode()), trial)))
