"""The command line. `rfbounds` and `python -m verify.rates` both start here."""

import sys
from collections.abc import Sequence

from verify.cli.options import parse
from verify.cli.terminal import run_command


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = parse(argv)
        from verify.cli.command import run  # after parsing, so that a typo is refused before the slow imports

        return run(options)

    return run_command(command)


if __name__ == "__main__":
    sys.exit(main())
