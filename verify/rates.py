"""Check learning-theory bounds against experiment, and write a report."""

import sys
from collections.abc import Sequence
from pathlib import Path

from verify import terminal
from verify.arguments import Parser, at_least

EPILOG = "Exit status: 0 if no check contradicts its expected verdict, 1 if one does, 2 for bad input, 130 on Ctrl-C."


def parser() -> Parser:
    result = Parser(prog="python -m verify.rates", description=__doc__, epilog=EPILOG, allow_abbrev=False)
    add = result.add_argument
    add("--preset", choices=["quick", "standard", "full"], help="how far the built-in study goes (standard)")
    add("--claims", metavar="ID,PREFIX,...", help="run only these claims, such as bias.rate,mnist")
    add("--list", action="store_true", help="list the claims and stop")
    add("--out", type=Path, default=Path("reports"), metavar="DIR", help="where the report goes (reports)")
    add("--seed", type=at_least(0), metavar="N", help="seed of every random stream (0)")
    add("--jobs", type=at_least(1), metavar="N", help="worker processes (one a core)")
    add("--strict", action="store_true", help="also fail on a check that is left undecided")
    return result


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = parser().parse_args(argv)
        from verify.command import run  # after parsing, so that a typo is refused before the slow imports

        return run(options)

    return terminal.run_command(command)


if __name__ == "__main__":
    sys.exit(main())
