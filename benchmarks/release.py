"""Race this checkout against a released commit, on two workers, as a user would run each."""

import argparse
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.processes import run_python
from benchmarks.timing import verdict

CHECKOUT = Path(__file__).parents[1]

# Each prints one number. The first call is not timed, since it pays for the imports.
PRECISION_PER_SECOND = """
import time
from rfbounds import Problem, empirics
problem = Problem(n=512, m=1024, d=256, gamma0=0.2, zeta={zeta})
empirics.decompose(problem, 1, parts="variance")
started = time.perf_counter()
variance = empirics.decompose(problem, 200, parts="variance").variance
print((variance.mean / variance.stderr) ** 2 / (time.perf_counter() - started))
"""
TARGET_SECONDS = """
import time
from rfbounds import Problem, empirics
problem = Problem(n=256, m=128, d=128, gamma0=0.2, target={target})
empirics.decompose(problem, 1, parts="bias")
started = time.perf_counter()
empirics.decompose(problem, 24, parts="bias")
print(time.perf_counter() - started)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    decided: float  # the share of the checks in scope

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB, {self.decided:.1%} decided"


def run(source: Path, *arguments: str) -> Run:
    with tempfile.TemporaryDirectory() as out:
        usage = run_python("-m", "verify.rates", *arguments, "--jobs=2", f"--out={out}", folder=source)
        checks = json.loads(Path(out, "results.json").read_bytes())["checks"]
    verdicts = [check["verdict"] for check in checks]
    decided = verdicts.count("holds") + verdicts.count("violated")
    return Run(usage.seconds, usage.megabytes, decided / (decided + verdicts.count("inconclusive")))


def race(title: str, release: Path, rounds: int, *arguments: str) -> tuple[Run, float]:
    """The two alternate. Return our median run, and its time as a share of the release's."""
    pairs = [(run(CHECKOUT, *arguments), run(release, *arguments)) for _ in range(rounds)]
    ours, theirs = (Run(*map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    shares = [now.seconds / then.seconds for now, then in pairs]
    print(f"{title}: {ours} against {theirs}; {median(shares):.2f}× ({min(shares):.2f} to {max(shares):.2f})")
    return ours, median(shares)


def printed_number(source: Path, program: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", program], cwd=source))


def default_run(release: Path) -> list[bool]:
    ours, share = race("The default run", release, 1)
    return [
        verdict(share <= 2 / 3, "2/3 of the time"),
        verdict(ours.megabytes < 2000, "2 GB"),
        verdict(ours.decided >= 0.98, "98% decided"),
    ]


def quick(release: Path) -> list[bool]:
    ours, share = race("--preset quick", release, 3, "--preset=quick")
    return [verdict(share <= 1, "no slower"), verdict(ours.decided >= 0.9, "90% decided")]


def first_study(release: Path) -> list[bool]:
    _, share = race("first_study.toml", release, 5, "examples/first_study.toml")
    return [verdict(share <= 0.5, "half the time")]


def precision(release: Path) -> list[bool]:
    met = []
    for zeta in (0, 0.5):
        program = PRECISION_PER_SECOND.format(zeta=zeta)
        gain = printed_number(CHECKOUT, program) / printed_number(release, program)
        print(f"Variance at n = 512, m = 1,024 and ζ = {zeta}: {gain:.0f}× the precision per second")
        met.append(verdict(gain >= 100, "100×"))
    return met


def callable_target(release: Path) -> list[bool]:
    for name, source in (("now", CHECKOUT), ("released", release)):
        own, built_in = (
            printed_number(source, TARGET_SECONDS.format(target=target))
            for target in ("lambda X: X[:, 0]", "'linear'")
        )
        print(f"A target as a function, {name}: {own:.2f} s against {built_in:.2f} s for the built-in one")
    return []


def data(release: Path) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_table(Path(folder), rows) for rows in (10**4, 10**5))
        ours, share = race("--data on 10,000 × 20", release, 3, f"--data={small}", "--target=y")
        longer = median(run(CHECKOUT, f"--data={large}", "--target=y").seconds for _ in range(3))
    print(f"--data on 100,000 × 20: {longer:.1f} s")
    return [verdict(share <= 0.5, "half the time"), verdict(longer <= 2 * ours.seconds, "twice that")]


def _table(folder: Path, rows: int) -> Path:
    rng, path = np.random.default_rng(0), folder / f"{rows}.csv"
    X = rng.standard_normal((rows, 20))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * rng.standard_normal(rows)
    header = ",".join([*(f"x{j}" for j in range(20)), "y"])
    np.savetxt(path, np.column_stack([X, y]), fmt="%.6f", delimiter=",", header=header, comments="")
    return path


PARTS: dict[str, Callable[[Path], list[bool]]] = {
    "default": default_run,
    "quick": quick,
    "first-study": first_study,
    "precision": precision,
    "target": callable_target,
    "data": data,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="c90a042")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=CHECKOUT)
    with tempfile.TemporaryDirectory() as release, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")
        met = [each for name in options.only for each in PARTS[name](Path(release))]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
