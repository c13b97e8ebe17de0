"""Measure the presets against their time and memory budgets, and compare the verdicts across seeds."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.processes import run_python
from verify.results.verdict import contradicts

BUDGETS = {"quick": (25, 1500), "standard": (90, 1500), "full": (1800, 8000)}  # seconds and megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=BUDGETS, default=["quick", "standard"])
    parser.add_argument("--seeds", type=int, default=1, help="run seeds 0, 1, ... up to this many")
    options, good = parser.parse_args(), True
    for preset in options.presets:
        verdicts = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as out:
                usage = run_python(
                    "-m", "verify.rates", f"--preset={preset}", f"--seed={seed}", "--jobs=2", f"--out={out}"
                )
                checks = json.loads(Path(out, "results.json").read_bytes())["checks"]
            verdicts.append([check["verdict"] for check in checks])
            counts, (seconds, megabytes) = Counter(verdicts[-1]), BUDGETS[preset]
            decided = counts["holds"] + counts["violated"]
            print(
                f"{preset}, seed {seed}: {usage.seconds:.1f} s of {seconds}, {usage.megabytes:.0f} MB of {megabytes}, "
                f"exit {usage.status}, decided {decided} of {decided + counts['inconclusive']} checks in scope",
                flush=True,
            )
            for check in checks:
                if contradicts(check["verdict"], check["expected"]):
                    print(f"    unexpected: {check['claim']} {check['case']}: {check['reason']}", flush=True)
            good &= usage.seconds < seconds and usage.megabytes < megabytes and usage.status == 0
        flips = sum({"holds", "violated"} <= set(across) for across in zip(*verdicts, strict=True))
        print(f"{preset}: {flips} checks flip between holds and violated")
        good &= not flips
    return int(not good)


if __name__ == "__main__":
    sys.exit(main())
