"""Draw the report again from the results stored in a folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from verify.cli import terminal
from verify.cli.options import Parser, at_least


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        parser = Parser(prog="python -m verify.report", description=__doc__)
        parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that rfbounds wrote")
        parser.add_argument("--jobs", type=at_least(1), metavar="N", help="worker processes (one a core)")
        options = parser.parse_args(argv)
        from verify.report.pages.writing import redraw

        terminal.show(f"Report: {redraw(options.folder, options.jobs or -1, terminal.say)}")
        return 0

    return terminal.run_command(command)


if __name__ == "__main__":
    sys.exit(main())
