"""Run a study: from its claims to conclusions, and from those and its layout to the records that are stored."""

import gc
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from joblib import delayed

from rfbounds.errors import InputError
from verify.claims.series import requests_of
from verify.referee.advice import advice_on
from verify.referee.budget import Budget
from verify.referee.sequential import Conclusion
from verify.referee.strategies import decide
from verify.report.stored.plots import figure_of
from verify.report.stored.recording import Command, check_record, claim_record, with_chains_as_expected
from verify.results.formats import versions
from verify.results.records import (
    FORMAT,
    GENERATOR,
    CheckRecord,
    ClaimRecord,
    Description,
    PaperRecord,
    StudyRecord,
)
from verify.running.sampler import Sampler
from verify.running.samples import Samples
from verify.running.workers import in_this_process, pool
from verify.study.papers import refuse_if_unread
from verify.study.study import Study

EMPTY = "no point was found that meets the lemma's hypotheses, so nothing was checked; look at them again"


class Run(NamedTuple):
    """`conclusions` are those of the claims that are in no group."""

    record: StudyRecord
    samples: Samples
    conclusions: list[Conclusion]


class _Together(NamedTuple):
    study: Study
    claims: list[ClaimRecord]
    checks: list[CheckRecord]
    conclusions: list[Conclusion]


class _Apart(NamedTuple):
    """What comes back of a group, which had a `budget`. Its `samples` are those that the records rest on."""

    claims: list[ClaimRecord]
    checks: list[CheckRecord]
    samples: Samples
    budget: float


def run_study(study: Study, sampler: Sampler, command: Command = lambda claim, budget: "") -> Run:
    if study.recorded:
        sampler = replace(sampler, samples=study.recorded)
    groups = study.groups()
    scales = [sum(other.budget for other in groups) / each.budget if each.budget else 1 for each in groups]
    shared = _Together(replace(study, layout=()), [], [], [])
    if not groups[0].layout[0].group:
        shared = _run_together(groups.pop(0), sampler, command, scales.pop(0))
    claims, checks = shared.claims, shared.checks
    for each in _run_apart(groups, scales, sampler, command):
        claims, checks = claims + each.claims, checks + each.checks
        sampler.samples.update(each.samples)
    layout = {each.id: each for each in (*study.layout, *shared.study.layout)}
    ids = list(layout)
    glossaries = {repr(glossary): glossary for each in layout.values() for glossary in each.notation}
    description = Description(
        title=study.title,
        note=study.note,
        command=command(None, None),
        notation=list(glossaries.values()),
        readings=list(study.readings),
        **study.description,
    )
    record = StudyRecord(
        format=FORMAT,
        generator=GENERATOR,
        study=description,
        seed=None if study.recorded else sampler.seed,
        versions=versions(),
        claims=sorted(claims, key=lambda each: ids.index(each.id)),
        checks=sorted(checks, key=lambda each: ids.index(each.claim)),
    )
    return Run(
        _of_a_paper(record, study.paper) if study.paper else record, sampler.samples, shared.conclusions
    )


def _run_apart(
    groups: list[Study], scales: list[float], sampler: Sampler, command: Command
) -> Iterable[_Apart]:
    """Give each group to one worker, the longest first. A lone one has them all for its trials."""
    is_spread = len(groups) > 1 and sampler.jobs > 1 and not sampler.cluster
    own = (
        Sampler(sampler.seed, store=sampler.store, keep_going=sampler.keep_going)
        if len(groups) > 1
        else sampler
    )
    own = own if is_spread else replace(own, jobs=sampler.jobs, cluster=sampler.cluster)
    pairs = sorted(zip(groups, scales, strict=True), key=lambda each: -each[0].budget)
    calls = (delayed(_run_group)(group, own, command, scale) for group, scale in pairs)
    finished = pool(sampler.jobs)(calls) if is_spread else in_this_process(calls)
    seconds = [each.budget for each in groups] if len(groups) > 1 else []
    return sampler.watch("Checking", "parts", seconds, finished, lambda each: each.budget)


def _run_group(group: Study, sampler: Sampler, command: Command, scale: float) -> _Apart:
    """A lemma's draws are many and cheap, so they are not stored."""
    gc.collect()  # the last group's trials are held in cycles, and a worker seldom collects
    store = None if all(each.reading for each in group.layout) else deepcopy(sampler.store)
    sampler = replace(sampler, store=store, samples=Samples())
    _, claims, checks, conclusions = _run_together(group, sampler, command, scale)
    requests = [
        *(request for each in conclusions for request in each.check.requests),
        *group.shown_requests(),
    ]
    return _Apart(claims, checks, sampler.samples.only(requests), group.budget)


def _run_together(study: Study, sampler: Sampler, command: Command, scale: float) -> _Together:
    """`scale` is the whole run's budget over that of these claims."""
    samples, budget = sampler.samples, Budget(study.budget)
    for pilot in study.pilots:
        if pilot.settles & {each.id for each in study.layout}:
            sampler.fetch(pilot.requests)
            study = replace(study, layout=pilot.revised(study.layout, samples))
    conclusions = decide(study.claims, sampler, budget, study.for_searches, study.shown_requests())
    cases = [(each.id, case) for each in study.layout for case in each.cases]
    judged = list(zip(cases, conclusions, strict=True))
    sampler.fetch(
        requests_of(each for (_, case), end in judged for each in figure_of(end.check, case.style).series)
    )
    advice = advice_on(conclusions, samples, budget, scale)
    checks = [
        check_record(id_, case, end, samples, advice.get(end), command, sampler.seed)
        for (id_, case), end in judged
    ]
    checks = with_chains_as_expected(study.layout, checks)
    claims = [
        claim_record(each, [check for check in checks if check.claim == each.id], samples, command)
        for each in study.layout
    ]
    return _Together(study, claims, checks, conclusions)


def _of_a_paper(record: StudyRecord, paper: PaperRecord) -> StudyRecord:
    """Return it with the paper's statements. One whose hypotheses nothing meets counts as not read."""
    empty = {each.claim for each in record.checks if "lemma.empty" in each.codes}
    statements = [
        each.model_copy(update={"refusal": EMPTY}) if each.id in empty else each for each in paper.statements
    ]
    paper = paper.model_copy(update={"statements": statements})
    refuse_if_unread(paper, is_any_read=len(empty) < len(record.claims))
    return record.model_copy(
        update={
            "study": record.study.model_copy(update={"paper": paper}),
            "claims": [each for each in record.claims if each.id not in empty],
            "checks": [each for each in record.checks if each.claim not in empty],
        }
    )


def refuse_if_empty(record: StudyRecord) -> None:
    """Refuse a lone lemma whose hypotheses the search could not meet."""
    if any("lemma.empty" in each.codes for each in record.checks):
        raise InputError(EMPTY)
