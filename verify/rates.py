"""The command line. `rfbounds` and `python -m verify.rates` both start here."""

import gc
import sys
from collections.abc import Sequence

from verify.cli.options import parse
from verify.cli.terminal import run_command


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = parse(argv)
        # After parsing, so that a typo is refused before the slow imports.
        from verify.running.workers import YOUNG_OBJECTS

        gc.set_threshold(YOUNG_OBJECTS)
        from verify.cli.command import run

        return run(options)

    return run_command(command)


if __name__ == "__main__":
    sys.exit(main())
