"""Measurements that were made elsewhere, judged by the same rules and stored in the same form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verify.checks.base import Axes
from verify.checks.curves import Record, curve, mean_curve
from verify.checks.rate import rate_details
from verify.formula import Formula
from verify.outcome import Results
from verify.results import new_results
from verify.typesetting import display_name
from verify.verdicts.intervals import Array
from verify.verdicts.limits import judge_inequality
from verify.verdicts.rate import Rate, drawn_scale, judge_rate
from verify.verdicts.verdict import Verdict

CLAIM = "bound"
CASES_PER_PANEL = 4


@dataclass(frozen=True)
class Sample:
    """One case: the trials and the bound's value at each size."""

    value: str
    along: str
    sizes: Array
    rows: list[Array]
    bound: Array
    case: Mapping[str, Any] = field(default_factory=dict)
    paired: bool = True
    lost: tuple[float, ...] = ()  # sizes at which every trial is missing

    def rate(self, to_zero: bool) -> Rate:
        return judge_rate(self.sizes, self.rows, self.bound, to_zero=to_zero, paired=self.paired)

    def rate_record(self, rate: Rate) -> Record:
        scaled = curve("bound", "bound, scaled to touch", self.sizes, self.bound * drawn_scale(rate))
        details = rate_details(rate) | {"to_zero": bool(rate.sizes[0] > rate.sizes[-1])}
        return self._record("rate", rate.verdict, rate.reason, details, scaled)

    def inequality_record(self) -> Record:
        points = [f"{display_name(self.along)} = {size:g}" for size in self.sizes]
        judgement = judge_inequality(self.rows, self.bound, points)
        bound = curve("bound", "bound", self.sizes, self.bound)
        return self._record("inequality", judgement.verdict, judgement.reason, {}, bound)

    def _record(self, kind: str, verdict: Verdict, reason: str, details: Record, bound: Record) -> Record:
        if self.lost and verdict == Verdict.HOLDS:
            sizes = ", ".join(f"{size:g}" for size in self.lost)
            verdict, reason = (
                Verdict.INCONCLUSIVE,
                f"Every trial is missing at {self.along} = {sizes}. Rerun or remove them. Elsewhere: {reason}",
            )
        counts = sorted({len(row) for row in self.rows})
        curves = [mean_curve("measured", "measured", self.sizes, self.rows), bound]
        return {
            "claim": CLAIM,
            "case": self.case,
            "verdict": verdict,
            "expected": Verdict.HOLDS,
            "reason": reason,
            "kind": kind,
            "because": "",
            "panel": "",
            "label": ", ".join(f"{display_name(name)} = {value}" for name, value in self.case.items()),
            "statistic": "mean",
            "trials": counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}",
            "along": self.along,
            "settings": [{self.along: size} for size in self.sizes],
            "assumptions": [],
            "details": details,
            "plot": Axes().plot(self.along, self.value, curves),
        }


def results_of(
    samples: Sequence[Sample], records: Sequence[Record], bound: Formula, note: str = "", command: str = ""
) -> Results:
    value, is_rate = samples[0].value, records[0]["kind"] == "rate"
    title = f"{value} is O({bound.text})" if is_rate else f"{value} is at most {bound.text}"
    if is_rate:
        limits = sorted({"0" if record["details"]["to_zero"] else "∞" for record in records})
        title += f" as {display_name(samples[0].along)} → {' or '.join(limits)}"
    claim = {
        "id": CLAIM,
        "title": title,
        "statement": r"\text{mean} " + (r"\lesssim " if is_rate else r"\leq ") + bound.latex(),
        "note": "",
        "summary": "",
        "featured": True,
        "command": command,
        "figures": [],
        "tables": [],
    }
    if len(records) > CASES_PER_PANEL:
        records = [
            record | {"panel": f"Cases, part {i // CASES_PER_PANEL + 1}"} for i, record in enumerate(records)
        ]
    record = new_results({"title": title, "note": note, "command": command}, None, [claim], list(records))
    return Results(
        record,
        lambda: (
            ("measurements", {**sample.case, sample.along: size}, trial, {value: number})
            for sample in samples
            for size, row in zip(sample.sizes.tolist(), sample.rows, strict=True)
            for trial, number in enumerate(np.ravel(row).tolist())
        ),
    )
