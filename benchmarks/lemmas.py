"""Time some lemmas, and race their candidates a second against a released commit, which needs them as models."""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
import time
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.release import CHECKOUT
from benchmarks.timing import verdict
from verify import check_lemma
from verify.running.sampler import Sampler
from verify.study.reading import Reader
from verify.study.runs import run_study

SCALAR = (
    r"For $x \in [0,1]$ and integers $n \ge 1$, $x(1-x)^n \le \frac{1}{3n}$.",
    r"For $x \in [0,1]$ and integers $n \ge 1$, $x(1-x)^n \le \frac{1}{en}$.",
    r"For all real $x$, $\cosh x \le e^{x^2/2}$.",
    r"For $p, q \in (0,1)$, $p \log\frac{p}{q} + (1-p) \log\frac{1-p}{1-q} \ge 2(p-q)^2$.",
    r"Let $p, q > 1$ with $1/p + 1/q = 1$. Then $ab \le a^p/p + b^q/q$ for all $a, b \ge 0$.",
    r"For $n \in \N$, $\sqrt{2\pi n} (n/e)^n \le n! \le e \sqrt{n} (n/e)^n$.",
    r"There is a constant $C$ such that $|\sin x - x| \le C |x|^3$ for all $x$.",
    r"Let $a, b, c > 0$. Then $\frac{a}{b+c} + \frac{b}{c+a} + \frac{c}{a+b} \ge 1.51$.",
    r"For all $m, n \ge 1$, $\sqrt{m/n} \lesssim 1 + m/n$.",
)
OTHERS = (
    r"Let $a_1, \dots, a_n > 0$. Then $\sum_{k=1}^n \big(\prod_{i=1}^k a_i\big)^{1/k} \le e \sum_{k=1}^n a_k$.",
    r"For reals $a_1, \dots, a_n$, $\sum_{k=1}^n \big(\frac1k \sum_{j=1}^k a_j\big)^2 \le 3 \sum_{k=1}^n a_k^2$.",
    r"For symmetric $A, B \in \R^{n \times n}$, $\tr e^{A+B} \le \tr(e^A e^B)$.",
    r"Let $x_1, \dots, x_T \in \R^d$ and $V = I + \sum_t x_t x_t^\top$. Then $\sum_t x_t^\top V^{-1} x_t \le d$.",
)
RACED = r"For $x \in \R^{20}$, $\|x\|_1 \le \sqrt{20} \|x\|$."
AS_A_MODEL = """
import time
import numpy as np
from verify import check_bound

calls = 0

def ratio(rng, x):
    global calls
    calls += 1
    return np.abs(x).sum() / np.linalg.norm(x)

options = {"for_all": {"x": {"vector": 20}}, "statement": "at_most", "exact": True}
check_bound(ratio, "sqrt(20)", budget=0.1, **options)
calls, started = 0, time.perf_counter()
check_bound(ratio, "sqrt(20)", **options)
print(calls / (time.perf_counter() - started))
"""


def seconds_of(text: str) -> float:
    started = time.perf_counter()
    found = check_lemma(text)
    seconds = time.perf_counter() - started
    print(f"{seconds:5.1f} s  {found.verdict:<12} {text[:90]}", flush=True)
    return seconds


def candidates_a_second() -> float:
    """Count a whole gradient as one candidate, though it takes 21."""
    started = time.perf_counter()
    (end,) = run_study(Reader().lemma(RACED, None), Sampler()).conclusions
    covered = next(each for each in end.result.reasons if each.code == "lemma.covered")
    return covered.facts["count"] / (time.perf_counter() - started)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="f6f59ee")
    archive = subprocess.check_output(["git", "archive", parser.parse_args().commit], cwd=CHECKOUT)
    check_lemma(SCALAR[0])
    with threadpool_limits(1), tempfile.TemporaryDirectory() as release:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        theirs = float(subprocess.check_output([sys.executable, "-c", AS_A_MODEL], cwd=release))
        ours = candidates_a_second()
        scalar, others = list(map(seconds_of, SCALAR)), list(map(seconds_of, OTHERS))
    print(
        f"Candidates a second: {ours:,.0f} against {theirs:,.0f}, which is {ours / theirs:.0f} times as many"
    )
    print(
        f"Scalar lemmas take a median of {median(scalar):.1f} s, and none takes over {max(*scalar, *others):.1f} s"
    )
    met = [
        verdict(ours >= 20 * theirs, "20 times as many"),
        verdict(median(scalar) <= 2, "a median of 2 s"),
        verdict(max(*scalar, *others) <= 30, "30 s"),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
