"""Run a study: cells, then measurements, then verdicts, then the results that are stored."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from rfbounds.model.validation import suggestion
from verify.checks.base import Claim, Study
from verify.checks.curves import Record
from verify.checks.judging import confirm, draw, judge, tabulate
from verify.results import new_results
from verify.running.measurements import Measurements
from verify.running.runner import Runner
from verify.verdicts.verdict import Verdict


def select(study: Study, wanted: Sequence[str]) -> Study:
    """Keep the claims whose id is, or else begins with, one of the wanted names."""
    ids = [claim.id for claim in study.claims]
    chosen: set[str] = set()
    for name in wanted:
        matches = [name] if name in ids else [id_ for id_ in ids if id_.startswith(name.removesuffix("*"))]
        if not matches:
            hint = suggestion(name, [*ids, *(id_.split(".")[0] for id_ in ids)])
            raise ValueError(f"unknown claim {name!r}{hint}; --list shows the claims")
        chosen.update(matches)
    claims = tuple(claim for claim in study.claims if claim.id in chosen)
    return replace(study, claims=claims, selection=tuple(wanted))


def run_study(study: Study, runner: Runner | None = None) -> tuple[Record, Measurements]:
    """Measure and judge every claim."""
    runner, data = runner or Runner(), Measurements()
    seed = runner.seed
    runner.measure(study.needs(), data)
    checks = [(claim.id, check) for claim in study.claims for check in claim.checks]
    records = [{"claim": id_, **judge(check, data)} for id_, check in checks]
    suspects = {i: checks[i][1] for i, record in enumerate(records) if record["verdict"] == Verdict.VIOLATED}
    fresh = (need for check in suspects.values() for need in check.on_fresh_draws().needs())
    runner.measure(fresh, data, "Confirming violations")
    for i, check in suspects.items():
        records[i] = confirm(records[i], check, data)

    description = {
        "title": study.title,
        "note": study.note,
        "command": _command(study, seed, study.selection),
        **study.settings,
    }
    claims = [_claim_record(study, claim, seed, data) for claim in study.claims]
    return new_results(description, seed, claims, records), data


def _claim_record(study: Study, claim: Claim, seed: int, data: Measurements) -> Record:
    return {
        "id": claim.id,
        "title": claim.title,
        "statement": claim.statement,
        "note": claim.note,
        "origin": claim.origin,
        "summary": claim.summary(data.with_gaps()),
        "featured": claim.featured,
        "command": _command(study, seed, [claim.id]),
        "figures": [draw(figure, data) for figure in claim.figures],
        "tables": [tabulate(table, data) for table in claim.tables],
    }


def _command(study: Study, seed: int, claims: Sequence[str]) -> str:
    if study.arguments is None:
        return ""
    more = ["--claims", ",".join(claims)] if claims else []
    return shlex.join(["python", "-m", "verify.rates", *study.arguments, *more, "--seed", str(seed)])
