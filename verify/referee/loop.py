"""Run a study: cells, then measurements, then verdicts, then the results that are stored."""

from collections.abc import Callable

from verify.checks.check import Claim, Reading, Study, Table
from verify.checks.series import needs_of
from verify.referee.judge import UNMEASURED, confirm, judge, unmeasured
from verify.results.formats import versions
from verify.results.records import (
    FORMAT,
    GENERATOR,
    ClaimRecord,
    Description,
    FigureRecord,
    StudyRecord,
    TableRecord,
)
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.running.runner import Runner

Command = Callable[[str | None], str]  # reruns one claim, or the whole study


def run_study(
    study: Study, runner: Runner, command: Command = lambda claim: ""
) -> tuple[StudyRecord, Measurements]:
    """Measure and judge every claim."""
    data = study.recorded or Measurements()
    runner.measure(needs_of(study), data)
    checks = [(claim.id, check) for claim in study.claims for check in claim.checks]
    records = [judge(claim, check, data) for claim, check in checks]
    if not study.recorded:
        suspects = {i: checks[i][1] for i, record in enumerate(records) if record.verdict == Verdict.VIOLATED}
        fresh = data.on_fresh_draws()
        judged = [(check.drawing.measured, check.statement) for check in suspects.values()]
        runner.measure(needs_of(judged), fresh, "Confirming violations")
        for i, check in suspects.items():
            records[i] = confirm(records[i], check, fresh)
    record = StudyRecord(
        format=FORMAT,
        generator=GENERATOR,
        study=Description(title=study.title, note=study.note, command=command(None), **study.description),
        seed=None if study.recorded else runner.seed,
        versions=versions(),
        claims=[_claim_record(claim, command(claim.id), data) for claim in study.claims],
        checks=records,
    )
    return record, data


def _claim_record(claim: Claim, command: str, data: Measurements) -> ClaimRecord:
    return ClaimRecord(
        id=claim.id,
        title=claim.title,
        statement=claim.statement,
        note=claim.note,
        source=claim.source,
        origin=f"Source: {claim.source.removesuffix('.')}." if claim.source else "",
        summary=_read(claim.summary, data) if claim.summary else "",
        featured=claim.featured,
        command=command,
        figures=[FigureRecord(panel=f.panel, label=f.label, plot=f.plot(data)) for f in claim.figures],
        tables=[_table_record(table, data) for table in claim.tables],
    )


def _table_record(table: Table, data: Measurements) -> TableRecord:
    rows = [[_read(cell, data) if isinstance(cell, Reading) else cell for cell in row] for row in table.rows]
    return TableRecord(title=table.title, columns=table.columns, rows=rows)


def _read(reading: Reading, data: Measurements) -> str:
    try:
        return reading.words(data)
    except UNMEASURED as error:
        return unmeasured(error).judgement.reason
