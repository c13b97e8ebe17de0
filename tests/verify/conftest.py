import json
import os
import pickle
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from filelock import FileLock

from verify import rates


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """The default run, as a user would start it. The workers of pytest-xdist share one."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    out, finished = folder / "talk", folder / "talk.pickle"
    with FileLock(folder / "talk.lock"):
        if not finished.exists():
            command = [sys.executable, "-m", "verify.rates", "--out", out]
            run = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=False)
            finished.write_bytes(pickle.dumps(run))
    run = pickle.loads(finished.read_bytes())
    assert (out / "results.json").exists(), run.stderr
    results = json.loads((out / "results.json").read_bytes(), parse_constant=pytest.fail)
    return SimpleNamespace(out=out, run=run, results=results, checks=results["checks"])


@pytest.fixture(scope="session")
def program():
    """Find a program under one of its names. Without it the test is skipped, except in CI."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on the PATH")
        return path

    return find


@pytest.fixture
def cli(tmp_path, capsys):
    """Run the command line in this process, writing to a scratch folder."""

    def run(*arguments, out=tmp_path / "out"):
        status = rates.main(["--jobs", "1", "--out", str(out), *map(str, arguments)])
        printed, stored = capsys.readouterr(), out / "results.json"
        checks = json.loads(stored.read_bytes()).get("checks") if status < 2 and stored.exists() else None
        return SimpleNamespace(status=status, stdout=printed.out, stderr=printed.err, out=out, checks=checks)

    return run


@pytest.fixture
def refused(cli):
    """Return the one line with which the command line refuses these arguments."""

    def run(*arguments, **more):
        result = cli(*arguments, **more)
        assert result.status == 2
        (line,) = result.stderr.splitlines()
        return line

    return run
