"""What `python -m verify.rates` does once its arguments are parsed."""

from argparse import Namespace

from joblib import cpu_count

from verify import folder, terminal
from verify.checks.base import Study
from verify.claims import talk_study
from verify.report.writing import write_report
from verify.results import Record, to_csv, to_json
from verify.study import run_study, select
from verify.verdicts.verdict import contradicts


def run(options: Namespace) -> int:
    study = _study(options)
    if options.list:
        width = max(len(claim.id) for claim in study.claims)
        for claim in study.claims:
            print(f"{claim.id:<{width}}  {claim.title}")
        return 0
    folder.prepare(options.out)
    jobs = options.jobs or cpu_count()
    results, data = run_study(study, options.seed or 0, jobs, terminal.with_progress)
    folder.write_atomically(options.out / folder.MEASUREMENTS, to_csv(data.rows()))
    folder.write_atomically(options.out / folder.RESULTS, to_json(results))
    terminal.say("Drawing the report")
    report = write_report(results, options.out, jobs, terminal.say)
    terminal.print_verdicts(results)
    status = _status(results, options.strict)
    print(f"Report: {report}")
    return status


def _study(options: Namespace) -> Study:
    study = talk_study(options.preset or "standard")
    if options.claims is None:
        return study
    names = [name.strip() for name in options.claims.split(",") if name.strip()]
    if not names:
        raise ValueError(f"--claims names no claim, got {options.claims!r}; --list shows the claims")
    return select(study, names)


def _status(results: Record, strict: bool) -> int:
    failures = [
        check
        for check in results["checks"]
        if contradicts(check["verdict"], check["expected"], strict=strict)
    ]
    for check in failures:
        case = ", ".join(filter(None, (check["claim"], check["panel"], check["label"])))
        print(f"Expected {check['expected']}, got {check['verdict']}: {case}. {check['reason']}")
    return int(bool(failures))
