"""Check learning-theory bounds against experiment, and write a report."""

import sys
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path

from verify import terminal
from verify.arguments import Parser, at_least

EPILOG = "Exit status: 0 if no check contradicts its expected verdict, 1 if one does, 2 for bad input, 130 on Ctrl-C."


# What each way in excludes, and what it alone allows.
SOURCES = {"study": "a study file", "preset": "--preset", "data": "--data", "measurements": "--measurements"}
TABLE_OPTIONS = ("value", "along", "bound", "group", "decimal", "to_zero", "inequality")
RUN_OPTIONS = ("claims", "list", "seed", "dry_run", "scheduler")


def parser() -> Parser:
    result = Parser(prog="python -m verify.rates", description=__doc__, epilog=EPILOG, allow_abbrev=False)
    add = result.add_argument
    add(
        "study",
        nargs="?",
        type=Path,
        metavar="STUDY.toml",
        help="your own study, in place of the built-in one",
    )
    add("--preset", choices=["quick", "standard", "full"], help="how far the built-in study goes (standard)")
    add("--claims", metavar="ID,PREFIX,...", help="run only these claims, such as bias.rate,mnist")
    add("--list", action="store_true", help="list the claims and stop")
    add("--out", type=Path, default=Path("reports"), metavar="DIR", help="where the report goes (reports)")
    add("--seed", type=at_least(0), metavar="N", help="seed of every random stream (0)")
    add("--strict", action="store_true", help="also fail on a check that is left undecided")
    add = result.add_argument_group("running").add_argument
    add("--jobs", type=at_least(1), metavar="N", help="worker processes (one a core)")
    add("--dry-run", action="store_true", help="print the cells with their time and memory, and stop")
    add("--scheduler", metavar="ADDRESS", help="run the cells on this Dask scheduler")
    add = result.add_argument_group("a data set").add_argument
    add("--data", metavar="FILE", help="report on this data file, IDX folder or openml:NAME")
    add("--target", metavar="COLUMN", help="its column of labels, by name or by position from 0")
    add("--samplers", action="store_true", help="time and compare the kernel samplers, on --data or MNIST")
    add = result.add_argument_group("measurements from anywhere").add_argument
    add("--measurements", type=Path, metavar="FILE", help="a table with one row a trial")
    add("--value", metavar="COLUMN", help="the column that was measured")
    add("--along", metavar="COLUMN", help="the column that was swept")
    add("--bound", metavar="FORMULA", help='a formula in the columns, such as "m * n^(zeta-1)"')
    add("--group", metavar="COLUMN,...", help="judge each value of these columns apart")
    add("--to-zero", action=BooleanOptionalAction, help="the swept variable tends to 0 (if it is at most 1)")
    add("--inequality", action="store_true", help="the bound includes its constant")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if the file leaves it open")
    return result


def parse(argv: Sequence[str] | None) -> Namespace:
    """Refuse an option that would be ignored."""
    command = parser()
    options = command.parse_args(argv)
    given = {name for name, value in vars(options).items() if value is not None and value is not False}
    if len(sources := [words for name, words in SOURCES.items() if name in given]) > 1:
        command.error(f"{sources[0]} and {sources[1]} exclude each other")
    is_table = "measurements" in given
    for name in given.intersection(RUN_OPTIONS if is_table else TABLE_OPTIONS):
        command.error(
            f"--{name.replace('_', '-')} {'does not go with' if is_table else 'needs'} --measurements"
        )
    if is_table and (missing := [f"--{name}" for name in TABLE_OPTIONS[:3] if name not in given]):
        command.error(f"--measurements needs {' and '.join(missing)}")
    if "samplers" in given and given & {"study", "preset", "measurements"}:
        command.error("--samplers goes alone or with --data")
    if "target" in given and "data" not in given:
        command.error("--target needs --data")
    return options


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = parse(argv)
        from verify.command import run  # after parsing, so that a typo is refused before the slow imports

        return run(options)

    return terminal.run_command(command)


if __name__ == "__main__":
    sys.exit(main())
