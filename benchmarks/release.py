"""Race this checkout against a released commit, on two workers, as a user would run each."""

import argparse
import compileall
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.processes import run_python
from benchmarks.timing import verdict

CHECKOUT = Path(__file__).parents[1]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    decided: float  # the share of the checks in scope
    page: float  # megabytes

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB, {self.decided:.1%} decided, page {self.page:.1f} MB"


def run(source: Path, *arguments: str) -> Run:
    with tempfile.TemporaryDirectory() as out:
        usage = run_python("-m", "verify.rates", *arguments, "--jobs=2", f"--out={out}", folder=source)
        checks = json.loads(Path(out, "results.json").read_bytes())["checks"]
        page = Path(out, "index.html").stat().st_size / 1e6
    verdicts = [check["verdict"] for check in checks]
    decided = verdicts.count("holds") + verdicts.count("violated")
    return Run(usage.seconds, usage.megabytes, decided / (decided + verdicts.count("inconclusive")), page)


def race(title: str, release: Path, rounds: int, *arguments: str) -> float:
    """The two alternate. Print the median run of each, and return our time as a share of the release's."""
    pairs = [(run(CHECKOUT, *arguments), run(release, *arguments)) for _ in range(rounds)]
    ours, theirs = (Run(*map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    shares = [now.seconds / then.seconds for now, then in pairs]
    print(f"{title}: {ours} against {theirs}; {median(shares):.2f}× ({min(shares):.2f} to {max(shares):.2f})")
    return median(shares)


def dense_log(folder: Path) -> list[str]:
    """Write ten runs of 1/t with 30% noise, logged at each of 10⁵ steps. Return the arguments that judge them."""
    seeds, steps = np.indices((10, 10**5)).reshape(2, -1) + 1
    loss = np.random.default_rng(0).lognormal(0, 0.3, len(steps)) / steps
    pd.DataFrame({"seed": seeds, "step": steps, "loss": loss}).to_csv(folder / "log.csv", index=False)
    return [f"--measurements={folder / 'log.csv'}", "--value=loss", "--along=step", "--bound=1/step"]


ARGUMENTS: dict[str, Callable[[Path], list[str]]] = {
    "default": lambda folder: [],
    "quick": lambda folder: ["--preset=quick"],
    "dense-log": dense_log,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="f6f59ee")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ARGUMENTS, default=list(ARGUMENTS))
    options = parser.parse_args()
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=CHECKOUT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release := Path(folder), filter="data")
        for source, package in product((CHECKOUT, release), ("rfbounds", "verify")):
            compileall.compile_dir(source / package, quiet=1)  # as an install does
        shares = {
            name: race(name, release, options.rounds, *ARGUMENTS[name](release)) for name in options.only
        }
    return int(
        "default" in shares
        and not verdict(shares["default"] <= 1.15, "a default run at most 1.15 times as long")
    )


if __name__ == "__main__":
    sys.exit(main())
