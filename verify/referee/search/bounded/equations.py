"""Move candidates to where the equations in a claim's condition are met, by the least steps of Newton's method."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Scatter
from verify.claims.quantities import with_constants
from verify.claims.regions import equations_of
from verify.claims.series import requests_of
from verify.formulas.building import minus
from verify.formulas.formula import Formula
from verify.referee.budget import Budget, Proposal, Terms
from verify.referee.loop import Strategy
from verify.referee.search.bounded.scores import first_trials
from verify.running.samples import Samples
from verify.verdicts.intervals import Array
from verify.verdicts.sequential import SampleSize

if TYPE_CHECKING:
    from verify.referee.search.bounded.candidates import Members, Stage

MOST_STEPS = 24
MET = 4e-15  # the gap between the sides, relative to how far the numbers' own sizes move them
DIFFERENCE = 1e-7
SECONDS = 1e-4  # that it takes to work the equations out at one position

Problem = tuple["Stage", "Members"]


def solved(
    claim: Claim, problems: Sequence[Problem], samples: Samples, budget: Budget
) -> Strategy[list[Members | None]]:
    """Return members that meet the equations, near each of these; None where none were found."""
    gaps = [Formula.of(minus(*each.args)) for each in equations_of(claim)]
    found: list[Members | None] = [None] * len(problems)
    going = dict(enumerate(problems))
    for _ in range(MOST_STEPS):
        moves = {i: _steps(*problem) for i, problem in going.items()}
        near = [(stage, _moved(stage, each, move)) for i, (stage, each) in going.items() for move in moves[i]]
        values = iter((yield from _values(claim, gaps, near, samples)))
        budget.charge(SECONDS * len(near))
        for i, (stage, members) in list(going.items()):
            gap, *beside = (next(values) for _ in moves[i])
            changes = np.nan_to_num(np.reshape(beside, (-1, len(gaps))) - gap).T
            del going[i]
            if (np.abs(gap) <= MET / DIFFERENCE * np.abs(changes).sum(axis=1)).all():
                found[i] = members
            elif np.isfinite(gap).all() and changes.any():
                move = np.linalg.lstsq(changes, -gap)[0] @ moves[i][1:]
                going[i] = stage, _moved(stage, members, move)
    return found


def _steps(stage: Stage, members: Members) -> Array:
    """Return no move, and then a tiny one of each number in turn, towards the inside of its family."""
    ways = [(stage.families[name].typical - each, np.abs(each)) for name, each in members.items()]
    sizes = [np.copysign(np.maximum(size, 1e-3 * np.abs(way)), way).ravel() for way, size in ways]
    steps = DIFFERENCE * np.diag(np.hstack([[], *sizes]))
    return np.vstack([np.zeros(len(steps)), steps])


def _moved(stage: Stage, members: Members, move: Array) -> Members:
    moved, start = dict(members), 0
    for name, member in members.items():
        change = move[start : (start := start + member.size)].reshape(member.shape)
        if change.any() and (mended := stage.families[name].mend(member + change)) is not None:
            moved[name] = mended
    return moved


def _values(claim: Claim, formulas: list[Formula], at: list[Problem], samples: Samples) -> Strategy[Array]:
    """Return the formulas' values, shape (positions, formulas); NaN where the model has no such setting."""
    values, positions = np.full((len(at), len(formulas)), np.nan), {}
    for i, (stage, members) in enumerate(at):
        with suppress(InputError):
            claim.settings.at(position := stage.position(members))
            positions[i] = position
    if positions:
        domain = Scatter(list(positions.values()), range(len(positions)))
        design = design_of(replace(claim, domain=domain), SampleSize(first_trials(claim)))
        series = [with_constants(design, each) for each in formulas]
        if wanted := requests_of(series):
            yield [Proposal(wanted, Terms.REQUIRED)]
        values[list(positions)] = np.transpose([each.at_means(samples.with_gaps()) for each in series])
    return values
