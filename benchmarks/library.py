"""Write docs/library.md's table from the results of `rfbounds --library all --out DIR`."""

import argparse
from pathlib import Path

from verify.claims.domains import Region
from verify.formulas.names import display_name
from verify.report.layout import CaseLayout
from verify.report.words.instances import family_words
from verify.report.words.phrases import tally, with_error
from verify.results.formats import read_results
from verify.results.ledger import RESULTS
from verify.results.records import CheckRecord
from verify.results.verdict import Verdict
from verify.study.reading import Reader, library_study

PAGE = Path(__file__).parents[1] / "docs" / "library.md"
HEAD = "| Claim | Source | Judged over | Verdict | Tightness | Constant |\n|---|---|---|---|---|---|\n"


def judged_over(case: CaseLayout) -> str:
    if case.lemma:
        return "all sizes, as a lemma"
    claim = case.claim
    if not isinstance(claim.domain, Region):
        return "one sweep"
    numbers = ", ".join(display_name(each.name) for each in claim.domain.variables)
    return "; ".join(filter(None, [*map(family_words, claim.domain.unknowns), numbers]))


def row(claim: str, source: str, over: str, checks: list[CheckRecord]) -> str:
    holding = [check for check in checks if check.verdict == Verdict.HOLDS]
    verdicts = ", ".join(
        f"{count} {verdict}" if len(checks) > 1 else verdict for verdict, count in tally(checks)
    )
    verdicts += ", proved" * any(check.details.proved for check in checks)
    tightness = ", ".join(dict.fromkeys(filter(None, (check.details.tightness for check in holding))))
    constants = "; ".join(filter(None, map(_constant, checks)))
    return f"| `{claim}` | {source} | {over} | {verdicts} | {tightness} | {constants} |\n"


def _constant(check: CheckRecord) -> str:
    details = check.details
    value, error = (
        (details.constant, details.constant_stderr)
        if check.kind == "rate"
        else (details.ratio, details.ratio_stderr)
    )
    if value is None or check.verdict != Verdict.HOLDS:
        return ""
    return with_error(value, error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR")
    results = read_results(parser.parse_args().out / RESULTS)
    over = {each.id: judged_over(each.cases[0]) for each in library_study("all", Reader()).layout}
    rows, last = [], ""
    for claim, checks in results.by_claim():
        rows.append(row(claim.id, "" if claim.source == last else claim.source, over[claim.id], checks))
        last = claim.source
    before, table = PAGE.read_text(encoding="utf-8").split(HEAD)
    after = table.partition("\n\n")[2]
    PAGE.write_text(f"{before}{HEAD}{''.join(rows)}\n{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
