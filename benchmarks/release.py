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


def race(title: str, release: Path, rounds: int, *arguments: str) -> tuple[Run, Run, float]:
    """The two alternate. Return the median run of each, and our time as a share of the release's."""
    pairs = [(run(CHECKOUT, *arguments), run(release, *arguments)) for _ in range(rounds)]
    ours, theirs = (Run(*map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    shares = [now.seconds / then.seconds for now, then in pairs]
    print(f"{title}: {ours} against {theirs}; {median(shares):.2f}× ({min(shares):.2f} to {max(shares):.2f})")
    return ours, theirs, median(shares)


def default_run(release: Path) -> list[bool]:
    ours, _, share = race("The default run", release, 1)
    return [
        verdict(share <= 0.4, "0.4 of the time"),
        verdict(ours.megabytes < 1500, "1.5 GB"),
        verdict(ours.decided >= 0.97, "97% decided"),
    ]


def quick(release: Path) -> list[bool]:
    *_, share = race("--preset quick", release, 3, "--preset=quick")
    return [verdict(share <= 0.4, "0.4 of the time")]


def same_work(release: Path) -> list[bool]:
    """Both sides run the release's own study files, with the same trials."""
    ours = theirs = 0.0
    for name in ("theorem.toml", "moments.toml"):
        now, _, share = race(name, release, 1, str(release / "verify/library/talk" / name), "--trials=24")
        ours += now.seconds
        theirs += now.seconds / share
    print(f"Together: {theirs / ours:.2f} times as fast")
    return [verdict(theirs / ours >= 1.3, "1.3 times as fast")]


def dense_log(release: Path) -> list[bool]:
    """Judge ten runs of 1/t with 30% noise, logged at each of 10⁵ steps."""
    seeds, steps = np.indices((10, 10**5)).reshape(2, -1) + 1
    log = pd.DataFrame(
        {"seed": seeds, "step": steps, "loss": np.random.default_rng(0).lognormal(0, 0.3, len(steps)) / steps}
    )
    log.to_csv(file := release / "log.csv", index=False)
    claim = ("--value=loss", "--along=step", "--bound=1/step")
    ours, theirs, share = race("A dense log", release, 1, f"--measurements={file}", *claim)
    return [
        verdict(share <= 0.2, "a fifth of the time"),
        verdict(ours.megabytes <= theirs.megabytes / 2, "half the memory"),
        verdict(ours.page < 1, "a page under 1 MB"),
    ]


CHI_SQUARED = """
import sys, time
from verify import check_study

def plain(rng, n):
    return rng.chisquare(4) / n

def batched(rng, n, size):
    return rng.chisquare(4, size) / n

batched.batched = True
study = {"model": globals()[sys.argv[1]], "sweep": {"n": [16, 32, 64, 128, 256]}, "claims": [{"rate": "1/n"}]}
check_study(study, trials=4)
started = time.perf_counter()
assert check_study(study, trials=100_000).checks[0]["verdict"] == "holds"
print(time.perf_counter() - started)
"""


def batched(release: Path) -> list[bool]:
    """Time 10⁵ trials at five sizes of a χ² model, in one process and without its imports."""
    ours, theirs = (
        float(subprocess.check_output([sys.executable, "-c", CHI_SQUARED, model], cwd=source))
        for model, source in (("batched", CHECKOUT), ("plain", release))
    )
    print(
        f"A batched model: {ours:.2f} s against the plain one's {theirs:.1f} s; 1/{theirs / ours:.0f} of the time"
    )
    return [verdict(ours <= theirs / 20, "1/20 of the time")]


PARTS: dict[str, Callable[[Path], list[bool]]] = {
    "default": default_run,
    "quick": quick,
    "same-work": same_work,
    "batched": batched,
    "dense-log": dense_log,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="1623263")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=CHECKOUT)
    with tempfile.TemporaryDirectory() as release, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")
        met = [each for name in options.only for each in PARTS[name](Path(release))]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
