"""The report in a real browser, as one file with no folder around it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from verify import check_bound
from verify.report.pages.typesetting import MOST_HEIGHT, typeset

REFERENCE = Path(__file__).parents[2] / "reports" / "reference" / "index.html"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
SCREEN = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, talk, tmp_path):
    page = browser.new_page(offline=True, viewport=SCREEN)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(Path(shutil.copy(talk.out / "index.html", tmp_path)).as_uri())
    yield page
    page.close()
    assert not errors
    assert all(url.startswith("data:") or re.search(r"^file:.*/index\.html", url) for url in requests)


def is_on_screen(page, id_):
    element = page.locator(f'[id="{id_}"]')
    return element.is_visible() and -1 <= element.bounding_box()["y"] < page.viewport_size["height"]


def sheets(page, paper="A4"):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))


def test_every_image_loads_and_every_link_leads_somewhere(page, talk):
    assert page.evaluate("[...document.images].filter(i => !i.naturalWidth || !i.alt).length") == 0
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(ids) == len(set(ids))
    links = page.evaluate("[...document.links].map(a => decodeURIComponent(a.getAttribute('href')))")
    assert [to for to in links if not (to[1:] in ids if to[0] == "#" else (talk.out / to).is_file())] == []


@pytest.mark.parametrize("report", ["default", "reference"])
def test_the_answer_comes_first_and_the_closed_page_is_short(page, report):
    if report == "reference":
        assert REFERENCE.stat().st_size < 3e6
        page.goto(REFERENCE.as_uri())
    assert "Liu" in page.inner_text("header")
    talks = page.locator(".findings").first
    assert talks.locator("li").count() >= 8
    box = talks.bounding_box()
    assert box["y"] + box["height"] <= SCREEN["height"]
    assert page.evaluate("document.documentElement.scrollHeight") <= 5 * SCREEN["height"]
    assert max(sheets(page), sheets(page, "Letter")) <= 4  # with its ten figures at a size that can be read


def test_the_bias_parts_are_in_one_row_and_the_variance_parts_in_the_next(page):
    rows = {}
    for image in page.locator('[id="figure.decomposition"] img').all():
        rows.setdefault(image.bounding_box()["y"], []).append(image.get_attribute("alt").split()[0])
    assert list(rows.values()) == [["Bias", "B1", "B2", "B3"], ["Variance", "V1", "V2", "V3"]]


def test_a_link_opens_its_claim_and_another_leads_back_to_the_top(page):
    assert not page.locator('[id="variance.noise"]').is_visible()
    page.click('#findings a[href="#variance.noise"]')
    assert is_on_screen(page, "variance.noise")
    text = page.inner_text('[id="variance.noise"]')
    assert "--claims variance.noise" in text
    assert "An explanation, not a measurement" in text
    page.click('[id="variance.noise"] .top a')
    assert is_on_screen(page, "findings")


def test_an_address_opens_a_single_check(page):
    address = page.url
    page.goto("about:blank")
    page.goto(f"{address}#bias.rate%2C2")
    assert is_on_screen(page, "bias.rate,2")


def test_the_filter_leaves_the_checks_with_one_verdict(page, talk):
    page.click("text=Open all")
    page.check('input[value="violated"]')
    shown = page.locator("[data-verdict]:visible").evaluate_all(
        "rows => rows.map(row => row.dataset.verdict)"
    )
    assert shown == [check["verdict"] for check in talk.checks if check["verdict"] == "violated"]
    assert not page.locator('[id="bias.rate"]').is_visible()
    page.click('#findings a[href="#bias.rate"]')
    assert is_on_screen(page, "bias.rate")


@pytest.mark.parametrize("name", ["SVG", "CSV", "LaTeX table"])
def test_a_download_from_the_page_alone_is_the_file_in_the_folder(page, talk, name):
    link = page.get_by_role("link", name=name, exact=True).first
    with page.expect_download() as started:
        link.click()
    stored = talk.out / link.get_attribute("href")
    assert started.value.suggested_filename == stored.name
    assert started.value.path().read_bytes() == stored.read_bytes()


def test_no_formula_is_tall(page):
    page.click("text=Open all")
    heights = page.locator(".statement").evaluate_all("all => all.map(each => each.offsetHeight)")
    assert 10 < min(heights) <= max(heights) <= 120
    beside_a_sum = r"Q = \left(\sum_a \frac{K_a}{1 + \delta_a} + n\lambda I\right)^{-1}"
    assert float(typeset(beside_a_sum).get("height")) < MOST_HEIGHT / 2


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_wider_than_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_what_is_open_is_printed_whole_and_with_its_settings(page):
    page.click("text=Open all")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert "points of" in page.inner_text('[id="bias.rate"]')
    too_wide = "t => t.getBoundingClientRect().right > t.parentElement.getBoundingClientRect().right + 1"
    assert page.evaluate(f"[...document.querySelectorAll('table')].filter({too_wide}).length") == 0


def test_a_violated_row_comes_first_with_its_bound_its_size_and_its_repair(page):
    rows = page.locator(".findings").first.locator("li")
    is_violated = ["violated" in text for text in rows.locator(".badge").all_inner_texts()]
    assert is_violated == sorted(is_violated, reverse=True)
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        assert rows.first.locator(".typeset svg:visible").count() == 2
        assert re.search(
            r"Bias is \d.* against a bound of \d.*grows like 1/γ₀.*in place of γ₀.*It held with n from \d+ to",
            rows.first.inner_text(),
            re.S,
        )


def test_a_map_says_what_its_colour_and_its_white_cells_mean(page):
    page.click('#findings a[href="#theorem.bias"]')
    caption = page.locator('[id="theorem.bias"] .drawing .key').first.inner_text()
    assert re.search("ratio of Bias to the bound.*worst over every .*m/n.*White cells", caption)
    assert "do not add up" in page.inner_text('[id="figure.decomposition"]')


def test_a_counterexample_is_a_download_with_a_command_that_runs(page, cli, tmp_path, monkeypatch):
    page.click('#findings a[href="#theorem-2022.free-width"]')
    offer = page.locator('[id="theorem-2022.free-width"] .replay')
    with page.expect_download() as started:
        offer.locator("a").click()
    started.value.save_as(tmp_path / started.value.suggested_filename)
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(offer.locator("code").inner_text())
    assert (program, cli(*arguments, "--dry-run").status) == ("rfbounds", 0)


def test_a_claim_links_to_those_that_it_names_and_back_returns(page):
    page.click('#findings a[href="#theorem.variance"]')
    page.evaluate("scrollBy(0, -40)")
    place = page.evaluate("scrollY")
    page.click('[id="theorem.variance"] a[href="#variance.noise"]')
    assert is_on_screen(page, "variance.noise")
    page.go_back()
    page.wait_for_function("place => Math.abs(scrollY - place) <= 2", arg=place)


def test_back_returns_to_the_filter_that_a_link_cleared(page):
    page.check('input[value="violated"]')
    count = page.locator("[data-verdict]:visible").count()
    page.click('[id="theorem.bias"] a[href="#bias.rate"]')
    assert is_on_screen(page, "bias.rate")
    assert not page.is_checked('input[value="violated"]')
    page.go_back()
    page.wait_for_selector('input[value="violated"]:checked')
    assert page.locator("[data-verdict]:visible").count() == count


def test_on_a_phone_nothing_floats_over_the_text(page):
    page.set_viewport_size({"width": 390, "height": 844})
    floats = "each => ['fixed', 'sticky'].includes(getComputedStyle(each).position)"
    assert not page.evaluate(f"[...document.querySelectorAll('*')].some({floats})")
    page.click("footer .top a")
    assert is_on_screen(page, "findings")


def test_the_first_screen_links_the_table_and_states_the_condition_on_the_step(page):
    assert page.get_by_role("link", name="LaTeX table").bounding_box()["y"] < SCREEN["height"]
    for row in page.locator(".findings li").all()[:2]:
        assert "γ₀ < 1/(r′ Tr Σ)" in row.inner_text()
        assert row.locator("strong .typeset svg").get_attribute("aria-label").endswith("< 1")
    assert "the model's formula for large sizes" in page.inner_text("#notation")


@pytest.mark.parametrize("opened", [None, "text=Open all", 'input[value="inconclusive"]'])
def test_in_print_no_text_is_under_9_points_and_no_heading_is_empty(page, opened):
    if opened:
        page.click(opened)
    page.emulate_media(media="print")
    shown = "[...document.querySelectorAll('{}')].filter(each => each.checkVisibility())"
    has_text = "each => [...each.childNodes].some(node => node.nodeType == 3 && node.data.trim())"
    size = "each => parseFloat(getComputedStyle(each).fontSize)"
    sizes = page.evaluate(f"{shown.format('body :not(sup, svg *)')}.filter({has_text}).map({size})")
    assert min(sizes) >= 12  # pixels
    is_alone = "each => each.parentElement.innerText.trim() == each.innerText.trim()"
    assert not page.evaluate(f"{shown.format('h2, h3, summary')}.some({is_alone})")


def test_a_pdf_that_is_missing_leaves_the_page_where_it_is(page):
    address = page.url
    with page.expect_popup():
        page.get_by_role("link", name="PDF", exact=True).first.click()
    assert page.url == address


def test_a_filter_opens_what_it_finds_and_is_stated_in_print(page, talk):
    page.check('input[value="inconclusive"]')
    count = sum(check["verdict"] == "inconclusive" for check in talk.checks)
    assert page.locator("[data-verdict]:visible").count() == count > 0
    page.emulate_media(media="print")
    assert "verdict “inconclusive”" in page.locator(".filtered:visible").inner_text()


def test_in_print_no_figure_has_text_under_8_points(page, talk):
    page.click("text=Open all")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4, within its margins
    page.emulate_media(media="print")
    scale = page.evaluate("Math.min(...[...document.images].map(image => image.width / image.naturalWidth))")
    drawings = (path.read_text("utf-8") for path in (talk.out / "figures").glob("*.svg"))
    sizes = [float(size) for svg in drawings for size in re.findall(r"font(?:-size)?:[^;}]*?([\d.]+)px", svg)]
    assert scale * min(sizes) >= 8


@pytest.mark.drawn
def test_a_witness_has_a_caption(browser, tmp_path):
    found = check_bound(
        lambda rng, x: abs(x).sum(),
        "1.2",
        for_all={"x": {"vector": 2, "norm": 1}},
        statement="at_most",
        exact=True,
    )
    page = browser.new_page(offline=True)
    page.goto(found.write(tmp_path).as_uri())
    assert re.search(
        r"breaks the bound. Its ratio of value to the bound is 1\.1", page.inner_text(".drawing .key")
    )
    assert re.search("in the folder where.*--model FILE.py:FUNCTION", page.inner_text(".replay"))
    page.close()


@pytest.mark.drawn
def test_the_figures_of_an_inequality_say_what_they_show(browser, cli):
    out = cli("--library", "effective-dimension.published").out
    page = browser.new_page(offline=True)
    page.goto((out / "index.html").as_uri())
    of_map, of_curve = page.locator(".drawing .key").all_inner_texts()
    assert "red above 1 and blue below" in of_map
    assert re.search(r"along λ, through the counterexample, at β = [\d.]{3,4}, b = ", of_curve)
    drawing = (out / "figures" / "effective-dimension-published.svg").read_text("utf-8")
    assert all(f">{text}<" in drawing for text in ("ratio 1", "the path", "the worst found", "10⁻⁶"))
    page.close()
