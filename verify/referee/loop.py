"""Run a study: cells, measurements, verdicts, more cells for what is undecided, and the stored results."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from verify.checks.best import best_point
from verify.checks.check import Claim, Reading, Study, Table
from verify.checks.series import needs_of
from verify.referee.advice import Command, next_steps, with_advice
from verify.referee.drift import drifts
from verify.referee.hearing import Hearing
from verify.referee.judge import UNMEASURED, unmeasured
from verify.referee.search.outcome import run_search
from verify.referee.search.terrain import Purse
from verify.results.formats import versions
from verify.results.records import (
    FORMAT,
    GENERATOR,
    CheckRecord,
    ClaimRecord,
    Description,
    FigureRecord,
    Glossary,
    StudyRecord,
    TableRecord,
)
from verify.running.budget import Budget, Work, price, work_of
from verify.running.cells import Need
from verify.running.measurements import Measurements
from verify.running.runner import Runner
from verify.verdicts.inquiry import MANY, Look

ALIKE = 3  # checks whose efforts are within this factor go together, which keeps the workers busy
LUCK = 0.25  # of an interval's reach, which is about one standard error


def run_study(
    study: Study, runner: Runner, command: Command = lambda claim, budget: ""
) -> tuple[StudyRecord, Measurements]:
    """Measure and judge every claim, and look again at what is undecided while the budget lasts."""
    data, budget = study.recorded or Measurements(), Budget(study.budget)
    runner.measure(first_needs(study), data)
    searched = _searched(study, runner, data, budget)
    hearings = [
        Hearing(claim.id, check, data, can_draw=not study.recorded)
        for claim in study.claims
        for check in claim.checks
    ]
    measured = hearings
    while measured:
        for hearing in measured:
            hearing.hear()
        measured = _next_looks(hearings, budget)
        _measure(measured, runner, data)
    steps = next_steps(hearings, budget.spent, command)
    checks = [hearing.record(steps.get(hearing)) for hearing in hearings]
    places = [claim.id for claim in study.claims]
    further = [with_advice(each, study.budget, command) if not study.recorded else each for each in searched]
    record = StudyRecord(
        format=FORMAT,
        generator=GENERATOR,
        study=Description(
            title=study.title,
            note=study.note,
            command=command(None, None),
            notation=_glossaries(study),
            **study.description,
        ),
        seed=None if study.recorded else runner.seed,
        versions=versions(),
        claims=[_claim_record(claim, checks, command(claim.id, None), data) for claim in study.claims],
        checks=sorted([*further, *checks], key=lambda check: places.index(check.claim)),
    )
    return record, data


def first_needs(study: Study) -> Iterator[Need]:
    """What is measured in any case. A search chooses its own points."""
    return needs_of([replace(claim, searches=()) for claim in study.claims])


def _searched(study: Study, runner: Runner, data: Measurements, budget: Budget) -> list[CheckRecord]:
    """The searches have equal shares. What one leaves goes to the rest."""
    searches = [(claim.id, search) for claim in study.claims for search in claim.searches]
    quiet = runner.quietly()
    records: list[CheckRecord] = []
    for claim, search in searches:
        share = (study.for_searches - budget.spent) / (len(searches) - len(records))
        runner.say(f"Searching: {', '.join(filter(None, (claim, search.shown['panel'])))}")
        purse = Purse(math.inf if study.recorded else share)
        records.append(run_search(claim, search, quiet, data, purse))
        budget.spent += 0 if study.recorded else min(share, share - purse.left)
    return records


def _next_looks(hearings: list[Hearing], budget: Budget) -> list[Hearing]:
    """Grant further looks to the checks that are cheapest to settle, and return their hearings.

    The others wait, so that one costly look cannot starve many cheap checks that each need several.
    """
    budget.start_round()
    efforts = _efforts(hearings)
    granted: list[Hearing] = []
    for hearing in sorted(efforts, key=efforts.__getitem__):
        if granted and efforts[hearing] > max(budget.left / len(efforts), ALIKE * efforts[granted[0]]):
            break
        if _grant(hearing, budget):
            granted.append(hearing)
    return granted


def _efforts(hearings: list[Hearing]) -> dict[Hearing, float]:
    """A guess at the seconds that would settle each. Checks that want the same draws share them."""
    looks = {
        hearing: next(filter(hearing.can_build, hearing.inquiry.options()), None) for hearing in hearings
    }
    wanted = {hearing: look for hearing, look in looks.items() if look}
    draws = {hearing: (look, _missing_work(hearing, look)) for hearing, look in wanted.items()}
    sharers = Counter(draws.values())
    return {hearing: _effort(hearing, look) / sharers[draws[hearing]] for hearing, look in wanted.items()}


def _missing_work(hearing: Hearing, look: Look) -> frozenset[Work]:
    return frozenset(map(work_of, filter(hearing.data(look).missing, hearing.needs(look))))


def _effort(hearing: Hearing, look: Look) -> float:
    if look.is_fresh:
        return 0.0
    seconds = price(hearing.needs(look), hearing.data(look), look.extensions)
    if look.trials == hearing.inquiry.look.trials:
        return seconds
    return seconds * max(1, min(hearing.inquiry.judgement.shortfall.trials or MANY, MANY) - 1)


def _least_effort(hearing: Hearing, look: Look) -> float:
    """Return the seconds of further trials that would settle it with some luck, or 0 if that is not known."""
    inquiry = hearing.inquiry
    factor = inquiry.judgement.shortfall.trials
    if look.trials == inquiry.look.trials or factor is None or math.isinf(factor):
        return 0.0
    with_luck = 1 / (factor**-0.5 + LUCK) ** 2
    return price(hearing.needs(look), hearing.data(look), look.extensions) * (with_luck - 1)


def _grant(hearing: Hearing, budget: Budget) -> bool:
    """Give it the best look that the budget allows."""
    inquiry = hearing.inquiry
    for look in filter(hearing.can_build, inquiry.options()):
        # A violation is always confirmed, and that of a first look belongs to the study itself.
        is_free = look.is_fresh and inquiry.looks == 1
        needs, data = hearing.needs(look), hearing.data(look)
        if _least_effort(hearing, look) > budget.left:
            continue
        if is_free or budget.pay(needs, data, look.extensions, overdraw=look.is_fresh):
            inquiry.look = look
            return True
    return False


def _measure(hearings: list[Hearing], runner: Runner, data: Measurements) -> None:
    stages = (("Looking again", False, data), ("Confirming violations", True, data.on_fresh_draws()))
    for stage, is_fresh, view in stages:
        looks = ((hearing, hearing.inquiry.look) for hearing in hearings)
        needs = (need for hearing, look in looks if look.is_fresh == is_fresh for need in hearing.needs(look))
        runner.measure(needs, view, stage)


def _claim_record(claim: Claim, checks: list[CheckRecord], command: str, data: Measurements) -> ClaimRecord:
    its_records = (check for check in checks if check.claim == claim.id)
    return ClaimRecord(
        id=claim.id,
        title=claim.title,
        statement=claim.statement,
        note=claim.note,
        source=claim.source,
        origin=f"Source: {claim.source.removesuffix('.')}." if claim.source else "",
        own=claim.own,
        topic=claim.topic,
        caption=claim.caption,
        summary=_read(claim.summary, data) if claim.summary else "",
        featured=claim.featured,
        command=command,
        figures=_figure_records(claim, data),
        tables=[_table_record(table, data) for table in claim.tables],
        drifts=list(drifts(zip(claim.checks, its_records, strict=True))),
    )


def _figure_records(claim: Claim, data: Measurements) -> list[FigureRecord]:
    plots = [figure.plot(data) for figure in claim.figures]
    if claim.best and (best := best_point([figure.measured for figure in claim.figures], data)):
        curve = next(curve for curve in plots[best.series].curves if curve.role == "measured")
        mark = (curve.x[best.point], curve.y[best.point], "best")
        plots[best.series] = plots[best.series].model_copy(update={"best": mark})
    return [
        FigureRecord(panel=figure.panel, label=figure.label, plot=plot)
        for figure, plot in zip(claim.figures, plots, strict=True)
    ]


def _glossaries(study: Study) -> list[Glossary]:
    return list({repr(each): each for claim in study.claims for each in claim.notation}.values())


def _table_record(table: Table, data: Measurements) -> TableRecord:
    rows = [[_read(cell, data) if isinstance(cell, Reading) else cell for cell in row] for row in table.rows]
    return TableRecord(title=table.title, columns=table.columns, rows=rows)


def _read(reading: Reading, data: Measurements) -> str:
    try:
        return reading.words(data)
    except UNMEASURED as error:
        return unmeasured(error).judgement.reason
