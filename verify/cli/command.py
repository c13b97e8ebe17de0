"""What the command does once its options are parsed."""

import shlex
import sys
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count

from rfbounds.errors import InputError
from verify.checks.check import Study
from verify.cli import terminal
from verify.cli.options import STATEMENT_OPTIONS, TABLE_OPTIONS, program
from verify.cli.progress import with_progress
from verify.models.user_code import FileFunction
from verify.referee.loop import first_needs, run_study
from verify.report.outcome import Results
from verify.report.panels import counterexamples
from verify.results.folder import CELLS, COUNTEREXAMPLES, prepare
from verify.results.records import CheckRecord
from verify.results.verdict import Verdict, contradicts
from verify.running import cluster, forecast
from verify.running.runner import Runner
from verify.running.store import Store
from verify.running.workers import warm_up
from verify.study.library import entries, entry, library_study
from verify.study.reading import LIBRARY, Reader, parsed, select
from verify.study.single import Bounded

FEW_CHECKS = 8  # so many are each printed with their reason


def run(options: Namespace) -> int:
    if options.library == "" or options.print:
        return _show_library(options.library)
    jobs = options.jobs or cpu_count()
    # The built-in studies take a second to build, which the workers can spend on their own imports.
    narrowing = ("study", "library", "measurements", "claims", "list", "dry_run", "scheduler")
    is_whole = not any(getattr(options, name) for name in narrowing)
    warming = warm_up(jobs if is_whole else 1, "verify.models.builtin.random_features")
    try:
        study = _study(options)
    finally:
        list(warming)
    if options.list:
        width = max(len(claim.id) for claim in study.claims)
        for claim in study.claims:
            print(f"{claim.id:<{width}}  {claim.title}")
        return 0
    seed = study.seed if options.seed is None else options.seed
    store = Store(options.out / CELLS, seed, terminal.say)
    if options.dry_run:
        cells, stored = Runner(seed, jobs, store, keep_going=True).forecast(first_needs(study))
        print(*forecast.describe(cells, stored, jobs), sep="\n")
        if count := sum(len(claim.searches) for claim in study.claims):
            print(f"Searches ({count}) choose their own cells, for a budget of {study.budget:g} s.")
        if not options.scheduler:
            forecast.workers_that_fit(cells, 1, forecast.machine_memory())
        return 0
    prepare(options.out)
    with ExitStack() as stack:
        remote = stack.enter_context(cluster.connect(options.scheduler)) if options.scheduler else None
        runner = Runner(seed, jobs, store, remote, keep_going=True, watch=with_progress, say=terminal.say)
        record, data = run_study(study, runner, partial(_rerun_command, options, seed))
    failures = data.failures()
    for failure in failures:
        terminal.say(f"error: {failure}")
    terminal.print_verdicts(record)
    surprises = [check for check in record.checks if _is_surprise(check, options.strict)]
    for check in record.checks if len(record.checks) <= FEW_CHECKS else surprises:
        surprise = f"Expected {check.expected}, got " if _is_surprise(check, options.strict) else ""
        print(
            f"{surprise}{check.verdict}: {', '.join(filter(None, (check.claim, check.case_name)))}. {check.reason}"
        )
    if len(record.claims) <= FEW_CHECKS:
        terminal.print_drifts(record)
    if commands := [check.next.command for check in record.checks if check.next and check.next.command]:
        print(f"To decide more: {commands[0]} {shlex.quote(f'--out={options.out}')}")
    sys.stdout.flush()
    terminal.say("Drawing the report")
    page = Results(record, data.rows).write(options.out, jobs=jobs, say=terminal.say)
    model = f" --model {shlex.quote(options.model)}" if options.model else ""
    for name in list(counterexamples(record))[:FEW_CHECKS]:
        file, out = options.out / COUNTEREXAMPLES / name, options.out / name.removesuffix(".toml")
        print(f"As a plain sweep: {program()} {shlex.quote(str(file))}{model} {shlex.quote(f'--out={out}')}")
    print(f"Report: {page}")
    return 1 if surprises or failures else 0


def _show_library(name: str) -> int:
    if name:
        print(entry(name).read_text(encoding="utf-8"), end="")
        return 0
    width = max(map(len, entries()))
    for each, path in entries().items():
        print(f"{each:<{width}}  {parsed(path)[0]['title']}")
    return 0


def _study(options: Namespace) -> Study:
    study = _whole_study(options)
    for note in study.warnings:
        terminal.say(note)
    if options.claims is None:
        return study
    if not (names := _names(options.claims)):
        raise InputError(f"--claims names no claim, got {options.claims!r}; --list shows the claims")
    return select(study, names)


def _whole_study(options: Namespace) -> Study:
    if options.measurements:
        from verify.study.tabulated import table_study  # it needs pandas, which is slow to import

        keys = {
            name: getattr(options, name)
            for name in ("value", "along", "bound", "to_zero", *STATEMENT_OPTIONS)
        }
        keys |= {"statement": "at_most"} if options.inequality else {}
        claim = Bounded(**{name: value for name, value in keys.items() if value is not None})
        return table_study(options.measurements, claim, _names(options.group), options.decimal)
    overrides: dict[str, Any] = {} if options.budget is None else {"budget": options.budget}
    data = {"path": options.data or "mnist", "target": options.target}
    if options.model:
        overrides["model"] = FileFunction.read(options.model)
    if options.samplers:
        overrides["data"] = data | {"profile": False}
    reader = Reader(options.preset, overrides, options.trials)
    if options.samplers:
        return reader.build(parsed(LIBRARY / "samplers.toml")[0], Path())
    if options.library:
        return library_study(options.library, reader)
    if options.data:
        return reader.build({"data": data}, Path())
    return reader.read(options.study or LIBRARY / "talk.toml")


def _names(listed: str | None) -> list[str]:
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _rerun_command(options: Namespace, seed: int, claim: str | None, budget: float | None) -> str:
    words = [*program().split(), *([str(options.study)] if options.study else [])]
    for name in ("library", "model", "preset", "samplers", "data", "target", "measurements", *TABLE_OPTIONS):
        value, flag = getattr(options, name), name.replace("_", "-")
        if value is True:
            words.append(f"--{flag}")
        elif value:
            words += [f"--{flag}", value] if name in ("library", "model", "preset") else [f"--{flag}={value}"]
    if options.to_zero is False:
        words.append("--no-to-zero")
    if not options.measurements:
        claims = claim or ",".join(_names(options.claims))
        words += [*(["--claims", claims] if claims else []), "--seed", str(seed)]
    for flag, number in (("--trials", options.trials), ("--budget", budget or options.budget)):
        words += [] if number is None else [flag, f"{number:.15g}"]
    return shlex.join(words)


def _is_surprise(check: CheckRecord, strict: bool) -> bool:
    """A formula need have no value outside its assumptions, so only inside them is that an error."""
    has_error = bool(check.details.error) and check.verdict != Verdict.OUT_OF_SCOPE
    return has_error or contradicts(check.verdict, check.expected, strict=strict)
