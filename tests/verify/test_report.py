import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from verify.report import findings
from verify.report.scales import set_scale
from verify.results.records import StudyRecord

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def test_every_figure_is_written_as_svg_and_pdf(quick):
    drawings = list((quick.out / "figures").glob("*.svg"))
    assert len(drawings) >= len([claim for claim in quick.results["claims"] if not claim["tables"]])
    for path in drawings:
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_every_statement_is_typeset(quick):
    page = (quick.out / "index.html").read_text(encoding="utf-8")
    assert "n<sup>ζ−1</sup>" in page
    typeset = re.findall(r'class="statement">\s*<img', page)
    assert len(typeset) == sum(bool(claim["statement"]) for claim in quick.results["claims"])


def test_the_findings_follow_the_results(quick):
    def violated(results):
        return {
            id_
            for f in findings.findings(StudyRecord(**results))
            if f.verdict == "violated"
            for id_ in f.claims
        }

    assert violated(quick.results) == {c["claim"] for c in quick.checks if c["verdict"] == "violated"}
    flipped = [c | {"verdict": "violated" if c["claim"] == "bias.rate" else "holds"} for c in quick.checks]
    assert violated(quick.results | {"checks": flipped}) == {"bias.rate"}


@pytest.mark.parametrize("low", [1e-7, 0.0031, 0.72, 16])
@pytest.mark.parametrize("span", [1, 3, 8, 30, 200, 1e3, 1e9])
def test_a_log_axis_has_a_readable_number_of_ticks(low, span):
    axes = Figure().add_subplot()
    set_scale(axes, "x", True, np.array([low, low * span]))
    shown = [tick for tick in axes.get_xticks() if axes.get_xlim()[0] <= tick <= axes.get_xlim()[1]]
    assert 2 <= len(shown) <= 7


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on the PATH")
def test_the_page_works_offline_on_a_desktop_and_a_phone(quick):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((quick.out / "index.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert not errors
        assert page.evaluate("[...document.images].filter(i => !i.naturalWidth || !i.alt).length") == 0
        assert (
            page.evaluate("[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).length")
            == 0
        )
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click('#verdicts a[href="#variance.noise"]')
        section = page.locator('[id="variance.noise"]')
        assert abs(section.bounding_box()["y"]) < 5
        assert "--claims variance.noise" in section.inner_text()
