"""What `python -m verify.rates` does once its arguments are parsed."""

from argparse import Namespace
from contextlib import ExitStack

from joblib import cpu_count

from verify import terminal
from verify.checks.base import Study
from verify.folder import CELLS, prepare
from verify.outcome import Results
from verify.progress import with_progress
from verify.report.findings import case_name
from verify.running import cluster, forecast
from verify.running.measurements import Measurements
from verify.running.runner import Runner
from verify.running.store import Store
from verify.study import run_study, select
from verify.verdicts.verdict import contradicts
from verify.workers import warm_up


def run(options: Namespace) -> int:
    jobs = options.jobs or cpu_count()
    if options.measurements:
        from verify.custom.tabulated import judge_file

        results = judge_file(options, terminal.say)
        prepare(options.out)
        return _finish(results, options, jobs)
    # The built-in study takes a second to import and build, which the workers can spend on their own imports.
    is_whole = not any(
        (options.study, options.data, options.claims, options.list, options.dry_run, options.scheduler)
    )
    warming = warm_up(jobs if is_whole else 1, "verify.experiments.predictions")
    study = _study(options)
    list(warming)
    if options.list:
        width = max(len(claim.id) for claim in study.claims)
        for claim in study.claims:
            print(f"{claim.id:<{width}}  {claim.title}")
        return 0
    seed = study.seed if options.seed is None else options.seed
    store = Store(options.out / CELLS, seed, terminal.say)
    if options.dry_run:
        cells, stored = Runner(seed, store=store).pending(study.needs(), Measurements())
        print(*forecast.describe(cells, stored, jobs), sep="\n")
        if not options.scheduler:
            forecast.workers_that_fit(cells, 1, forecast.machine_memory())
        return 0
    prepare(options.out)
    with ExitStack() as stack:
        remote = stack.enter_context(cluster.connect(options.scheduler)) if options.scheduler else None
        runner = Runner(seed, jobs, store, remote, keep_going=True, watch=with_progress, say=terminal.say)
        record, data = run_study(study, runner)
    failures = data.failures()
    for failure in failures:
        terminal.say(f"error: {failure}")
    return _finish(Results(record, data.rows), options, jobs) or int(bool(failures))


def _study(options: Namespace) -> Study:
    if options.study:
        from verify.custom.reading import read_study

        study = read_study(options.study)
    elif options.data or options.samplers:
        from verify.custom.reading import data_study

        study = data_study(options.data, options.target, samplers=options.samplers)
    else:
        from verify.claims import talk_study

        study = talk_study(options.preset or "standard")
    for note in study.warnings:
        terminal.say(note)
    if options.claims is None:
        return study
    names = [name.strip() for name in options.claims.split(",") if name.strip()]
    if not names:
        raise ValueError(f"--claims names no claim, got {options.claims!r}; --list shows the claims")
    return select(study, names)


def _finish(results: Results, options: Namespace, jobs: int) -> int:
    terminal.say("Drawing the report")
    report = results.write(options.out, jobs=jobs, say=terminal.say)
    terminal.print_verdicts(results.record)
    status = 0
    for check in results.checks:
        failed = (
            contradicts(check["verdict"], check["expected"], strict=options.strict)
            or "error" in check["details"]
        )
        status |= failed
        if failed or len(results.checks) <= 8:
            surprise = f"Expected {check['expected']}, got " if failed else ""
            case = ", ".join(filter(None, (check["claim"], case_name(check))))
            print(f"{surprise}{check['verdict']}: {case}. {check['reason']}")
    print(f"Report: {report}")
    return status
