"""The command's options. Bad ones are refused in one line."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from rfbounds.errors import InputError

DESCRIPTION = "Check learning-theory bounds against experiment, and write a report."
EPILOG = (
    "Exit status: 0 if no check contradicts its expected verdict, 1 if one does, 2 for bad input, 3 for a bug, "
    "130 on Ctrl-C."
)

# The ways in exclude each other, and a table of measurements has options of its own.
SOURCES = {
    "study": "a study file",
    "data": "--data",
    "measurements": "--measurements",
    "library": "--library",
    "lemma": "--lemma",
}
STATEMENT_OPTIONS = ("statement", "probability", "statistic", "exact")
FORMULA_FLAGS = ("--value", "--bound", "--where", "--classes")
SPREAD_OPTIONS = ("std", "stderr", "runs")
TABLE_OPTIONS = (
    "value",
    "along",
    "bound",
    "group",
    "where",
    "pool",
    "drop_lost",
    "fit",
    *SPREAD_OPTIONS,
    "to_zero",
    "inequality",
    *STATEMENT_OPTIONS,
)
FILE_OPTIONS = ("delimiter", "decimal", "header", "sheet")  # of any table
DATA_OPTIONS = (
    "target",
    "classes",
    "drop",
    "missing",
    "one_hot",
    "scaling",
    "labels",
    "n_features",
    "zero_based",
)
RUN_OPTIONS = ("preset", "model", "claims", "list", "seed", "trials", "budget", "dry_run", "scheduler")


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")


def at_least(minimum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise ArgumentTypeError(f"must be a whole number of at least {minimum}, got {text!r}")
        return int(text)

    return parse


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ArgumentTypeError(f"must be a number of seconds, 0 or more, got {text!r}")
    return float(text)


def named_path(text: str) -> str:
    if "=" not in text:
        raise ArgumentTypeError(f"must be a setting's name, = and a path, got {text!r}")
    return text


def delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def program() -> str:
    """The command as the user started it, which is the form known to work for them."""
    return "rfbounds" if Path(sys.argv[0]).stem == "rfbounds" else "python -m verify.rates"


def parser() -> Parser:
    result = Parser(prog=program(), description=DESCRIPTION, epilog=EPILOG, allow_abbrev=False)
    add = result.add_argument
    add(
        "study",
        nargs="?",
        type=Path,
        metavar="STUDY.toml | PAPER.tex",
        help="your own study, or a paper whose lemmas are all checked, in place of the built-in study",
    )
    add("--model", metavar="FILE:FUNCTION", help="the study's model, such as sim.py:simulate or pkg.mod:fn")
    add(
        "--path",
        action="append",
        type=named_path,
        metavar="SETTING=FILE",
        help="the whole of a path that a counterexample gives in part",
    )
    add(
        "--preset",
        metavar="NAME",
        help="how far the study goes; the built-in one has quick, standard and full",
    )
    add("--claims", metavar="ID,PREFIX,...", help="run only these claims, such as bias.rate,mnist")
    add("--list", action="store_true", help="list the claims and stop")
    add("--out", type=Path, default=Path("reports"), metavar="DIR", help="where the report goes (reports)")
    add("--seed", type=at_least(0), metavar="N", help="seed of every random stream (0)")
    add("--verbose", action="store_true", help="print every claim and check, and not only the main ones")
    add("--strict", action="store_true", help="also fail on a check that is left undecided")
    add = result.add_argument_group("a lemma as it is printed").add_argument
    add("--lemma", metavar="TEXT", help="its words and LaTeX, in single quotes")
    add("--best", metavar="NAME", help="find the best value of this constant in it")
    add = result.add_argument_group("published theorems").add_argument
    add(
        "--library",
        nargs="?",
        const="",
        metavar="NAME",
        help="list them; or check one by its name or a claim's id, or all",
    )
    add("--print", action="store_true", help="print that theorem's study file, to edit")
    add = result.add_argument_group("running").add_argument
    add("--trials", type=at_least(1), metavar="N", help="trials at each point, in place of the study's")
    add(
        "--budget",
        type=seconds,
        metavar="SECONDS",
        help="forecast work for one core to spend on undecided checks",
    )
    add("--jobs", type=at_least(1), metavar="N", help="worker processes (one a core)")
    add("--dry-run", action="store_true", help="print the cells with their time and memory, and stop")
    add("--scheduler", metavar="ADDRESS", help="run the cells on this Dask scheduler")
    add = result.add_argument_group("a data set").add_argument
    add("--data", metavar="FILE", help="report on this data file, IDX folder or openml:NAME")
    add("--target", metavar="COLUMN", help="its column of labels, by name or by position from 0")
    add("--classes", metavar="A,B", help="keep these two labels, as +1 and -1")
    add("--drop", metavar="COLUMN,...", help="leave these columns out")
    add(
        "--missing",
        choices=["drop", "mean"],
        help="drop a row with a missing input, or fill in the mean (drop)",
    )
    add(
        "--one-hot",
        nargs="?",
        const=True,
        metavar="COLUMN,...",
        help="keep text columns, or these, as categories",
    )
    add(
        "--scaling",
        choices=["global", "columns", "none"],
        help="of the inputs (global for images, else columns)",
    )
    add("--labels", metavar="FILE", help="the IDX file of labels, if it is not beside the images")
    add("--n-features", type=at_least(1), metavar="N", help="the width of a LIBSVM file")
    add("--zero-based", action=BooleanOptionalAction, help="its indices start at 0")
    add("--samplers", action="store_true", help="time and compare the kernel samplers, on --data or MNIST")
    add = result.add_argument_group("measurements from anywhere").add_argument
    add("--measurements", type=Path, metavar="FILE", help="a table with one row a trial, or one row a mean")
    add(
        "--value",
        metavar="COLUMN",
        help='what was measured: a column, a formula such as "loss - 2", or one column a trial as "seed*"',
    )
    add(
        "--along",
        metavar="COLUMN",
        help="the column that was swept, or row for 1, 2, …; or several, such as n,d, to search",
    )
    add(
        "--bound",
        metavar="FORMULA",
        help='a formula in the columns, such as "d/n" or in LaTeX "\\frac{d}{n}"; without it, the rate is found',
    )
    add("--group", metavar="COLUMN,...", help="judge each value of these columns apart")
    add(
        "--where",
        action="append",
        metavar="TEST",
        help='keep only such rows: "split=val", or "step >= 100"',
    )
    add("--std", metavar="COLUMN", help="a row is a mean, and this is the standard deviation of its runs")
    add(
        "--runs", metavar="N|COLUMN", help="how many runs each mean has; alone, for cells such as 0.31 ± 0.09"
    )
    add("--stderr", metavar="COLUMN", help="a row is a mean, and this is its standard error")
    add("--fit", metavar="NAME", help='an unknown floor, as in --value "loss - c" --fit c')
    add("--pool", action="store_true", help="rows that differ in a setting are trials of one experiment")
    add("--drop-lost", action="store_true", help="judge the runs that have a value, and say so")
    add("--to-zero", action=BooleanOptionalAction, help="the swept variable tends to 0 (if it is at most 1)")
    add(
        "--statement",
        choices=["rate", "lower_rate", "exact_rate", "at_most", "at_least"],
        metavar="KIND",
        help="rate (O), lower_rate (Ω), exact_rate (Θ), or with the constant included at_most or at_least (rate)",
    )
    add("--inequality", action="store_true", help="the same as --statement at_most")
    add(
        "--probability", metavar="FORMULA", help='single runs meet the bound this often: 0.95, or "1 - delta"'
    )
    add("--statistic", choices=["mean", "median"], help="what is bounded (mean)")
    add("--exact", action="store_true", help="the values carry no noise")
    add = result.add_argument_group("what the file of --data or --measurements leaves open").add_argument
    add("--delimiter", type=delimiter, metavar="MARK", help="between the columns; tab for a tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    add("--header", action=BooleanOptionalAction, help="its first row names the columns")
    add("--sheet", metavar="NAME", help="of a workbook")
    return result


def _with_formulas_attached(argv: Sequence[str]) -> list[str]:
    """argparse would take the formula in `--value -score` for an option."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in FORMULA_FLAGS and word.startswith("-") and not word.startswith("--"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def parse(argv: Sequence[str] | None) -> Namespace:
    """Refuse an option that would be ignored."""
    command = parser()
    options = command.parse_args(_with_formulas_attached(sys.argv[1:] if argv is None else argv))
    given = {name for name, value in vars(options).items() if value is not None and value is not False}
    if len(sources := [words for name, words in SOURCES.items() if name in given]) > 1:
        command.error(f"{sources[0]} and {sources[1]} exclude each other")
    is_table = "measurements" in given
    for name in given.intersection(RUN_OPTIONS if is_table else TABLE_OPTIONS):
        command.error(
            f"--{name.replace('_', '-')} {'does not go with' if is_table else 'needs'} --measurements"
        )
    if is_table and (missing := [f"--{name}" for name in TABLE_OPTIONS[:2] if name not in given]):
        command.error(f"--measurements needs {' and '.join(missing)}")
    if "inequality" in given and options.statement not in (None, "at_most"):
        command.error(f"--inequality and --statement {options.statement} exclude each other")
    if "samplers" in given and given & {"study", "preset", "measurements", "library", "lemma"}:
        command.error("--samplers goes alone or with --data")
    if "preset" in given and "data" in given:
        command.error("--preset and --data exclude each other")
    for name in given & {"model", "path"} if "study" not in given else ():
        command.error(f"--{name} needs a study file, which says what to check")
    if "best" in given and "lemma" not in given:
        command.error("--best needs --lemma")
    if "print" in given and options.library in (None, "", "all"):
        command.error("--print needs --library with the name of one theorem")
    for names, needed in ((DATA_OPTIONS, ["data"]), (FILE_OPTIONS, ["data", "measurements"])):
        for name in names:
            if getattr(options, name) is not None and given.isdisjoint(needed):
                command.error(f"--{name.replace('_', '-')} needs --{' or --'.join(needed)}")
    return options
