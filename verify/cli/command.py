"""What the command does once its options are parsed."""

import shlex
import sys
from argparse import Namespace
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from joblib import cpu_count

from rfbounds.errors import InputError
from verify.claims.claim import SOUGHT
from verify.cli import terminal
from verify.cli.options import DATA_OPTIONS, FILE_OPTIONS, STATEMENT_OPTIONS, TABLE_OPTIONS, program
from verify.cli.progress import with_progress
from verify.models.user_code import FileFunction
from verify.report.outcome import Results
from verify.report.pages.outline import Outline
from verify.report.pages.plain_text import is_surprise, prints_everything, text_lines
from verify.report.stored.counterexamples import paths_to_give
from verify.results.folder import CELLS, as_argument, prepare, rerun_option
from verify.results.ledger import COUNTEREXAMPLES
from verify.results.paths import shareable
from verify.results.records import StudyRecord
from verify.running import cluster, forecast
from verify.running.columns import Failed, Fault
from verify.running.recheck import CheckedStore
from verify.running.sampler import Sampler
from verify.running.samples import Samples
from verify.running.workers import warm_up
from verify.study.reading import LIBRARY, Reader, library_entries, library_entry, library_study, parsed
from verify.study.runs import refuse_if_empty, run_study
from verify.study.study import Study
from verify.tables.single import SingleBound


def run(options: Namespace) -> int:
    if options.library == "" or options.print:
        return _show_library(options.library)
    jobs = options.jobs or cpu_count()
    # The built-in studies take a second to build, which the workers can spend on their own imports.
    narrowing = ("study", "lemma", "library", "measurements", "claims", "list", "dry_run", "scheduler")
    is_narrowed = any(getattr(options, name) for name in narrowing)
    warming = warm_up(1 if is_narrowed else jobs, "verify.models.builtin.random_features")
    try:
        study = _study(options)
    finally:
        list(warming)
    for line in study.readings if options.list or options.dry_run else ():
        terminal.show(line)
    if options.list:
        width = max(len(claim.id) for claim in study.layout)
        for claim in study.layout:
            how = f" (with --preset {claim.deferred_to}, or by --claims)" if claim.deferred_to else ""
            terminal.show(f"{claim.id:<{width}}  {claim.title}{how}")
        return 0
    seed = study.seed if options.seed is None else options.seed
    store = CheckedStore(options.out / CELLS, seed, terminal.say, read_only=options.dry_run)
    if options.dry_run:
        cells, stored = Sampler(seed, jobs, store, keep_going=True).forecast(study.first_requests())
        for line in forecast.describe(cells, stored, jobs):
            terminal.show(line)
        if count := len(study.searches):
            terminal.show(f"Searches ({count}) choose their own cells, for a budget of {study.budget:g} s.")
        if not options.scheduler:
            forecast.local_workers(cells, 1)
        return 0
    prepare(options.out, inputs=study.inputs)
    with ExitStack() as stack:
        remote = stack.enter_context(cluster.connect(options.scheduler)) if options.scheduler else None
        sampler = Sampler(seed, jobs, store, remote, keep_going=True, watch=with_progress, say=terminal.say)
        record, samples, _ = run_study(
            study, sampler, partial(_rerun_command, _with_shareable_paths(options), seed)
        )
    if options.lemma:
        refuse_if_empty(record)
    failures = _report_failures(study, samples, record)
    outline = Outline(record)
    terminal.say("Drawing the report")
    try:
        page = Results(record, samples.by_setting, study.inputs).write(
            options.out, jobs=jobs, say=terminal.say
        )
    finally:
        for line in text_lines(outline, strict=options.strict, verbose=options.verbose):
            terminal.show(line)
    if budgets := [check.next.budget for check in record.checks if check.next and check.next.command]:
        command = _rerun_command(options, seed, None, budgets[0])
        terminal.show(f"To decide more: {command} {shlex.quote(f'--out={options.out}')}")
    model = [f"--model={options.model}"] if options.model else []
    is_whole = prints_everything(outline, options.verbose)
    for name, details in outline.counterexamples.items() if is_whole else ():
        file, out = options.out / COUNTEREXAMPLES / name, options.out / name.removesuffix(".toml")
        paths = [f"--path={setting}={each}" for setting, each in paths_to_give(details.local_study).items()]
        words = [as_argument(file), *model, *paths, f"--out={out}"]
        terminal.show(f"To replay the counterexample: {program()} {shlex.join(words)}")
    for name in (each for each in outline.proofs if each.endswith(".py") and is_whole):
        script = options.out / COUNTEREXAMPLES / name
        terminal.show(f"To check the proof without rfbounds: python {shlex.quote(as_argument(script))}")
        terminal.show(f"A paragraph for a review: {script.with_suffix('.tex')}")
    if not is_whole:
        terminal.show("The other claims and the counterexamples are in the report, or under --verbose.")
    terminal.show(f"Report: {page}")
    surprises = [check for check in record.checks if is_surprise(check, options.strict)]
    is_fatal = any(failure.fault != Fault.ERROR for failure in failures)
    if is_fatal and all(check.details.error for check in surprises):
        return 2
    return 1 if failures or surprises else 0


def _report_failures(study: Study, samples: Samples, record: StudyRecord) -> list[Failed]:
    """Say where each error first struck. A search or a longer sweep simply ends where the model cannot go."""
    found: dict[str, Failed] = {}
    stated = cache(lambda: {(each.experiment, each.setting) for each in study.first_requests()})
    for experiment, setting, failure in samples.failures():
        is_edge = failure.fault in (Fault.MEMORY, Fault.UNDEFINED) and (experiment, setting) not in stated()
        if not is_edge and failure.message not in found:
            found[failure.message] = failure
            claims = dict.fromkeys(check.claim for check in record.checks if failure.message in check.reason)
            whose = f"in the claim {', '.join(map(repr, claims))}, " if claims else ""
            terminal.say(
                f"error: {whose}{experiment.name} at {setting} failed: {failure.traceback or failure.message}"
            )
    return list(found.values())


def _show_library(name: str) -> int:
    if name:
        terminal.write(library_entry(name).read_text(encoding="utf-8"), sys.stdout)
        return 0
    width = max(map(len, library_entries()))
    for each, path in library_entries().items():
        terminal.show(f"{each:<{width}}  {parsed(path)[0]['title']}")
    return 0


def _study(options: Namespace) -> Study:
    study = _whole_study(options)
    for note in study.warnings:
        terminal.say(note)
    if options.claims is None:
        return study
    if not (names := _names(options.claims)):
        raise InputError(f"--claims names no claim, got {options.claims!r}; --list shows the claims")
    return study.selected(names)


def _whole_study(options: Namespace) -> Study:
    if options.measurements:
        # They need pandas, which is slow to import.
        from rfbounds.datasets._reading import TableOptions
        from verify.tables.files import RowOptions, table_study
        from verify.tables.spread_columns import SpreadOptions

        keys = {
            name: getattr(options, name)
            for name in ("value", "along", "bound", "to_zero", *STATEMENT_OPTIONS)
        }
        keys |= {"statement": "at_most"} if options.inequality else {}
        keys["bound"] = SOUGHT if options.bound is None else options.bound
        claim = SingleBound(**{name: value for name, value in keys.items() if value is not None})
        reading = TableOptions(**{name: getattr(options, name) for name in FILE_OPTIONS})
        rows = RowOptions(
            groups=_names(options.group),
            where=options.where or [],
            pool=options.pool,
            drop_lost=options.drop_lost,
            fit=options.fit,
            spread=SpreadOptions(options.std, options.stderr, options.runs),
        )
        return table_study(options.measurements.expanduser(), claim, rows, reading)
    overrides: dict[str, Any] = {} if options.budget is None else {"budget": options.budget}
    data = {"path": options.data or "mnist"}
    for name in (*DATA_OPTIONS, *FILE_OPTIONS):
        if (value := getattr(options, name)) is not None:
            is_list = name in ("classes", "drop", "one_hot") and value is not True
            data[name] = _names(value) if is_list else value
    if options.model:
        overrides["model"] = FileFunction.read(options.model)
    if options.samplers:
        overrides["data"] = data | {"profile": False}
    reader = Reader(
        options.preset,
        overrides,
        options.trials,
        with_deferred=options.list or bool(options.claims),
        paths=dict(each.split("=", 1) for each in options.path or ()),
    )
    if options.lemma is not None:
        return reader.lemma(options.lemma, options.best)
    if options.samplers:
        return reader.build(parsed(LIBRARY / "samplers.toml")[0], Path())
    if options.library:
        return library_study(options.library, reader)
    if options.data:
        return reader.build({"data": data}, Path())
    return reader.read(options.study.expanduser() if options.study else LIBRARY / "talk.toml")


def _names(listed: str | None) -> list[str]:
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _with_shareable_paths(options: Namespace) -> Namespace:
    given = {name: getattr(options, name) for name in ("study", "measurements", "data", "labels")}
    paths = {name: type(path)(shareable(path)) for name, path in given.items() if path}
    if options.model:
        file, _, function = options.model.rpartition(":")
        paths["model"] = f"{shareable(file)}:{function}"
    settings = (each.split("=", 1) for each in options.path or ())
    return Namespace(
        **vars(options) | paths | {"path": [f"{name}={shareable(each)}" for name, each in settings]}
    )


def _rerun_command(options: Namespace, seed: int, claim: str | None, budget: float | None) -> str:
    words = [*program().split(), *([as_argument(options.study)] if options.study else [])]
    sources = ("lemma", "best", "library", "model", "path", "preset", "samplers", "data", "measurements")
    for name in (*sources, *DATA_OPTIONS, *TABLE_OPTIONS, *FILE_OPTIONS):
        value, flag = getattr(options, name), name.replace("_", "-")
        if value is True:
            words.append(f"--{flag}")
        elif value is False and name in ("to_zero", "header", "zero_based"):
            words.append(f"--no-{flag}")
        elif value:
            for each in value if isinstance(value, list) else [value]:
                words += _option(flag, str(each))
    if not options.measurements:
        claims = claim or ",".join(_names(options.claims))
        words += [*(_option("claims", claims) if claims else []), "--seed", str(seed)]
    for flag, number in (("--trials", options.trials), ("--budget", budget or options.budget)):
        words += [] if number is None else [flag, f"{number:.15g}"]
    return shlex.join([*words, rerun_option(claim)] if claim else words)


def _option(flag: str, value: str) -> list[str]:
    """A value that begins with - would be taken for another option."""
    return [f"--{flag}={value}"] if value.startswith("-") else [f"--{flag}", value]
