"""One check before the referee: its looks so far, and the record that they end in."""

from collections.abc import Iterator
from dataclasses import replace

from rfbounds.errors import InputError
from verify.checks.check import Check
from verify.checks.series import needs_of
from verify.referee import judge
from verify.referee.identical import distinct_runs
from verify.referee.mending import MEASURED, repair_of_sweep
from verify.results.records import CheckRecord, NextRecord
from verify.results.verdict import Verdict
from verify.running.cells import Need
from verify.running.measurements import Measurements
from verify.verdicts.inquiry import Inquiry, Look

UNJUDGED = (Verdict.OUT_OF_SCOPE, Verdict.DIVERGED)


class Hearing:
    def __init__(self, claim: str, check: Check, data: Measurements, *, can_draw: bool) -> None:
        self.claim, self._first, self._data = claim, check, data
        path = check.drawing.measured.path
        self.inquiry = Inquiry(
            Look(path.trials),
            path.may_add_trials,
            path.may_extend,
            path.chooses_trials,
            path.is_open,
            can_draw,
        )
        self._checks = {self.inquiry.look: check}
        self._rulings: dict[int, judge.Ruling] = {}  # the latest, for each length of the path

    def check(self, look: Look) -> Check:
        look = look._replace(is_fresh=False)
        if look not in self._checks:
            assert self._first.at_look
            self._checks[look] = self._first.at_look(look)
        return self._checks[look]

    def can_build(self, look: Look) -> bool:
        """A study's ties and bounds need not make sense beyond its sweep."""
        try:
            self.check(look)
        except InputError:
            return False
        return True

    def needs(self, look: Look) -> Iterator[Need]:
        check = self.check(look)
        return needs_of((check.drawing.measured, check.statement) if look.is_fresh else check)

    def data(self, look: Look) -> Measurements:
        return self._data.on_fresh_draws() if look.is_fresh else self._data

    def hear(self) -> None:
        """Judge the present look, once it is measured."""
        look = self.inquiry.look
        if look.is_fresh:
            self.inquiry.hear(judge.examine(self.check(look), self.data(look)).judgement)
            return
        ruling = judge.rule(self.check(look), self._data)
        is_longer = look.extensions > 0 and look.extensions not in self._rulings
        has_failed = ruling.evidence.details.error or ruling.judgement.verdict in UNJUDGED
        if is_longer and has_failed:
            self.inquiry.step_back(ruling.judgement)
        else:
            self._rulings[look.extensions] = ruling
            self.inquiry.hear(ruling.judgement)

    def _with_repair(self, ruling: judge.Ruling) -> judge.Ruling:
        """The draws that confirmed the violation also test its repair, so that costs nothing more."""
        look, can_draw = self.inquiry.look, self.inquiry.can_draw
        check, fresh = self.check(look), self.data(look._replace(is_fresh=can_draw))
        repair = repair_of_sweep(check, distinct_runs(check, self._data), fresh)
        if not repair:
            return ruling
        remark = f"Repair, along this sweep alone: {repair} holds{' on fresh draws' if can_draw else ''}. {MEASURED}"
        details = ruling.evidence.details
        details = details.model_copy(update={"repair": repair, "remarks": (*details.remarks, remark)})
        judgement = replace(ruling.judgement, reason=f"{ruling.judgement.reason} {remark}")
        return ruling._replace(judgement=judgement, evidence=replace(ruling.evidence, details=details))

    def record(self, next_step: NextRecord | None) -> CheckRecord:
        look, judgement, end = self.inquiry.look, self.inquiry.judgement, self.inquiry.end
        if end:
            judgement = replace(judgement, reason=f"{judgement.reason} A longer sweep was tried. {end}")
        ruling = self._rulings[look.extensions]._replace(judgement=judgement)
        if judgement.verdict == Verdict.VIOLATED:
            ruling = self._with_repair(ruling)
        return judge.record(
            self.claim, self.check(look), self._data, ruling, self.inquiry.confirmed, next_step
        )
