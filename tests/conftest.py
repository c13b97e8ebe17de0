from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from verify.models import simulation
from verify.report.figures import style
from verify.report.pages import typesetting, writing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    threadpool_limits(1)  # the matrices here are too small to gain from threads


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the cases that are left to CI. One worker starts the default run at once, so that no other waits for it."""
    cases = Counter()
    for item in items:
        if mark := item.get_closest_marker("mostly_long"):
            if cases[item.function] % mark.kwargs["every"]:
                item.add_marker("long")
            cases[item.function] += 1
    users = [item for item in items if "talk" in item.fixturenames]
    items[:] = [*users[:1], *(item for item in items if item not in users), *users[1:]]


@pytest.fixture(autouse=True)
def _blank_reports(request, monkeypatch):
    """Drawing takes most of a small run's time, and most tests read only its verdicts."""
    if not request.node.get_closest_marker("drawn"):
        monkeypatch.setattr(writing, "_drawn", lambda drawings, statements, jobs: _blank(drawings))


def _blank(drawings):
    return typesetting.typeset_all([]), [style.Rendered(b"<svg/>", b"%PDF", "") for _ in drawings]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The clock that times a model in this process. It stands still, so that no result depends on speed."""
    stopped = SimpleNamespace(now=0.0, perf_counter=lambda: stopped.now)
    monkeypatch.setattr(simulation, "time", stopped)
    return stopped
