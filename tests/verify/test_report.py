import csv
import io
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from rfbounds.datasets import Dataset
from rfbounds.model.estimate import plus_minus
from verify import check_bound, check_rate, check_study
from verify.formulas.formula import Formula
from verify.formulas.names import display_formula
from verify.report.figures import fonts
from verify.report.figures.scales import set_scale
from verify.report.pages import typesetting
from verify.report.pages.notation import used_notation
from verify.report.pages.outline import Outline
from verify.report.words.findings import finding
from verify.results.formats import Trials, read_results, to_csv
from verify.results.records import StudyRecord

EXAMPLES = Path(__file__).parents[2] / "examples"
SIZES = 2 ** np.arange(4, 10)
AWKWARD = r"50% of a_b & $x^{2}$ #1 \input{none} ~ [τ⁴ ≲ ‖f*‖] é 𝔼 ℝᵈ θ̄ₜ"


def planted(rng, n):
    return 3 / n


def planted_study(**keys):
    claims = [{"id": "true", "rate": "1/n"}, {"id": "slack", "rate": "1"}, {"id": "false", "rate": "n^-2"}]
    return check_study(
        {"model": planted, "exact": True, "sweep": {"n": SIZES.tolist()}, "claims": claims} | keys
    )


def test_every_figure_is_written_as_svg_pdf_and_csv(talk):
    drawings = list((talk.out / "figures").glob("*.svg"))
    assert len(drawings) >= len([claim for claim in talk.results["claims"] if not claim["tables"]])
    for path in drawings:
        svg = ElementTree.parse(path).getroot()
        assert svg.tag.endswith("svg")
        assert set(re.findall(r'(?:href="|url\()#(\w+)', path.read_text("utf-8"))) <= {
            e.get("id") for e in svg.iter()
        }
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert path.with_suffix(".csv").read_bytes().count(b"\n") > 1


def test_a_figures_numbers_are_the_stored_ones_digit_for_digit(tmp_path):
    results = planted_study()
    results.write(tmp_path)
    rows = list(csv.DictReader((tmp_path / "figures/true.csv").read_text("utf-8").splitlines()))
    assert [(float(r["x"]), float(r["y"])) for r in rows if r["role"] == "measured"] == [
        (n, 3 / n) for n in SIZES
    ]


def test_no_two_columns_of_the_trials_share_a_name():
    values = {name: (np.array([0]), np.array([x])) for name, x in (("spectrum", 0.5), ("status", 2.0))}
    text = to_csv([Trials("e", {"spectrum": "flat", "trial": 7}, values, {})])
    (row,) = csv.DictReader(io.StringIO(text))
    assert row == {
        "experiment": "e",
        "trial": "0",
        "spectrum": "flat",
        "setting.trial": "7",
        "measured.spectrum": "0.5",
        "measured.status": "2.0",
        "status": "ok",
    }


def test_every_statement_is_typeset(talk):
    page = (talk.out / "index.html").read_text(encoding="utf-8")
    assert "n<sup>ζ−1</sup>" in page
    typeset = re.findall(r'class="statement">\s*<svg', page)
    assert len(typeset) == sum(bool(claim["statement"]) for claim in talk.results["claims"])


def test_formulas_that_share_their_glyphs_lose_none():
    statement = r"\text{for all}\; x"
    shared = typesetting.typeset_all([statement, "x^2"])
    used = re.findall('href="#(.*?)"', shared.formulas[statement])
    assert len(used) == len("for allx")
    assert all(shared.glyphs.count(f'id="{name}"') == 1 for name in used)


@pytest.mark.parametrize("wrapper", ["sqrt(1 + {})", "1/(1 + {})", "2^(1 + {})", "(1 if n < 2 else {})"])
def test_a_formula_too_deep_to_typeset_is_never_laid_out(wrapper, monkeypatch):
    text = "n"
    for _ in range(16):
        text = wrapper.format(text)
    laid_out = []
    monkeypatch.setattr(typesetting.ziamath, "Latex", lambda *args, **keys: laid_out.append(args))
    assert typesetting.typeset(Formula(text).latex()) is None
    assert not laid_out


def test_a_users_latex_brings_nothing_else_into_the_page():
    statement = r'\color{url(x)}{a} \text{" onload=x}'
    (svg,) = typesetting.typeset_all([statement]).formulas.values()
    elements = list(ElementTree.fromstring(svg).iter())
    assert {element.tag.split("}")[1] for element in elements} == {"svg", "use"}
    assert not any("url" in value for element in elements[1:] for value in element.attrib.values())


def test_the_findings_follow_the_results(talk):
    def violated(results):
        parts = Outline(StudyRecord(**results)).parts
        shown = (each for part in parts for each in (*part.main, *part.further))
        return {each.claim.id for each in shown if each.finding.verdict == "violated"}

    assert violated(talk.results) == {c["claim"] for c in talk.checks if c["verdict"] == "violated"}
    flipped = [c | {"verdict": "violated" if c["claim"] == "bias.B1" else "holds"} for c in talk.checks]
    assert violated(talk.results | {"checks": flipped}) == {"bias.B1"}


@pytest.mark.parametrize("other", ["violated", "inconclusive", "diverged"])
def test_a_claim_is_summed_up_as_holding_only_if_every_case_in_scope_does(other):
    check = StudyRecord(**planted_study().record).checks[0]
    outside = check.model_copy(update={"verdict": "out-of-scope"})
    assert finding([check, outside]).verdict == "holds"
    assert finding([check, check, check.model_copy(update={"verdict": other})]).verdict == other


def test_our_own_checks_are_counted_apart_from_the_talks(talk):
    theirs, ours = Outline(read_results(talk.out / "results.json")).parts
    prefixes = {check.claim.split(".")[0] for check in ours.checks}
    assert prefixes == {"kernel", "attention"}
    assert not prefixes & {check.claim.split(".")[0] for check in theirs.checks}
    assert f"The source's claims. Of {len(theirs.checks)} checks" in talk.run.stdout


def test_the_notation_has_the_symbols_that_are_used_and_no_others(talk):
    glossaries = used_notation(read_results(talk.out / "results.json"))
    assert [
        meaning for each in glossaries for meaning in each.terms.values() if meaning.startswith("=")
    ] == []
    talk = " ".join(glossaries[0].terms)
    assert all(name in talk for name in ("Bias", "Variance", "min-norm", "m", "f*", "r′", "double descent"))
    assert all(name in talk for name in ("ReLU", "cos_sin", "Σₘ", "min-norm + noise"))
    study = {
        "model": "coins",
        "trials": 4,
        "sweep": {"n": [4, 8]},
        "constants": {"c": "2 * n", "unused": 1, "delta": 0.1},
        "notation": {"δ": "the chance of failure"},
        "claims": [{"quantity": "deviation", "at_most": "c / delta"}],
    }
    coins, own = used_notation(StudyRecord(**check_study(study).record))
    assert coins.terms["n"] == "tosses"
    assert own.terms == {"c": "= 2 * n", "δ (delta)": "the chance of failure"}


def test_print_shows_the_violated_claim_first_and_each_with_its_numbers():
    _, false, true, slack = re.split("\n(?=true|slack|false)", repr(planted_study()))
    assert "it is tight" in true
    assert "constant is 3." in true
    assert "it is loose" in slack
    assert "exponent of value in n is −1.00" in false
    assert "xpected" not in false


def test_the_default_run_ends_with_one_screen(talk):
    lines = talk.run.stdout.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 200
    for words in (
        "tight for",
        "loose for",
        "hidden constant",
        "The ratio grows like 1/γ₀ as γ₀ shrinks",
        "Repair: 1/γ₀ in place of γ₀.",
        "rises 20",
        "--verbose",
    ):
        assert words in talk.run.stdout
    assert not re.search("xpected|_over_|r_prime|gamma0|sqrt|mean\\(", talk.run.stdout)


def test_verbose_prints_every_check(cli, tmp_path):
    claims = "".join(
        f'[[claims]]\nid = "c{k}"\ntopic = "t"\nquantity = "deviation"\nat_most = {k + 2}\n' for k in range(9)
    )
    (tmp_path / "study.toml").write_text(f'model = "coins"\nsweep.n = [4, 8]\n{claims}', "utf-8")
    brief, whole = cli(tmp_path / "study.toml"), cli(tmp_path / "study.toml", "--verbose")
    assert len(brief.stdout.splitlines()) < 9
    assert all(whole.stdout.count(check["reason"]) == 1 for check in whole.checks)


def test_an_error_names_the_claim_that_caused_it(refused, tmp_path):
    claims = '[[claims]]\nid = "fine"\nat_most = 1\n[[claims]]\nid = "short"\nrate = 1\n'
    claims = claims.replace("\nid", '\nquantity = "deviation"\nid')
    (tmp_path / "study.toml").write_text(f'model = "coins"\nsweep.n = [4, 8]\n{claims}', "utf-8")
    assert "in the claim 'short'" in refused(tmp_path / "study.toml")


@pytest.mark.drawn
def test_a_tables_own_columns_name_its_formula_and_its_figures_numbers(cli):
    run = cli(
        "--measurements", EXAMPLES / "runs.csv", "--value=risk", "--along=n", "--bound=d/n", "--group=d"
    )
    (claim,) = json.loads((run.out / "results.json").read_bytes())["claims"]
    assert claim["statement"] == r"\mathbb{E}\left[\text{risk}\right] \lesssim \frac{d}{n}"
    row, *_ = csv.DictReader((run.out / "figures/bound.csv").read_text("utf-8").splitlines())
    assert (row["x_name"], row["y_name"]) == ("n", "risk")


@pytest.mark.drawn
def test_a_search_shows_its_map_in_a_notebook_with_ascending_axes():
    found = check_bound(
        lambda rng, n, g: 1 / (n * g), "1/n", for_all={"n": (4, np.inf), "g": (0.5, 0)}, exact=True
    )
    assert "<img src='data:image/svg+xml" in found._repr_html_()
    axes = found.figure().axes[0]
    for axis in (axes.xaxis, axes.yaxis):
        assert not axis.get_inverted()
        assert len(ticks := axis.get_ticklocs()) > 1
        assert (ticks % 1 == 0).all()  # they are logs, so these are powers of ten
    assert [label.get_text() for label in axes.yaxis.get_ticklabels()][-2:] == ["10⁻⁴", "0.01"]


def test_a_shown_repair_is_the_same_formula():
    text = "f_norm^2*n^(zeta-1)*r_prime/gamma0 + 1e-05*tau*beta1"
    assert "‖f*‖^2 * n^(ζ-1) * r′/γ₀" in display_formula(text)
    assert Formula(display_formula(text)).expression == Formula(text).expression


def test_a_long_curve_prints_few_rows():
    steps = np.arange(1, 20_001)
    result = check_rate(steps, 1 / steps, "1/n", exact=True)
    assert len(repr(result).splitlines()) < 30
    assert "20000" in repr(result)
    assert len(result.to_frame()) == 20_000


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (305, 31, "305 ± 30"),
        (0.25, 2e-17, "0.25"),
        (0.01124, 0.0022, "0.011 ± 0.002"),
        (0.5, 0.096, "0.5 ± 0.1"),
        (1.234e-7, 4e-9, "(1.23 ± 0.04)e-07"),
        (-1e-5, 0.003, "0.000 ± 0.003"),
        (1024, None, "1024"),
        (2, np.inf, "2 ± inf"),
    ],
)
def test_an_error_is_written_to_the_place_of_its_value(value, error, text):
    assert plus_minus(value, error) == text


@given(st.floats(1e-30, 1e30), st.floats(1e-6, 10))
def test_a_written_number_is_within_its_error_of_the_true_one(value, share):
    shown, error, power = re.fullmatch(
        r"\(?(\S+) ± ([\d.]+)\)?(e.*)?", plus_minus(value, value * share)
    ).groups("")
    assert float(error + power) == pytest.approx(value * share, rel=0.5)
    assert abs(float(shown + power) - value) <= float(error + power)


def test_the_latex_table_compiles(talk, tmp_path, program):
    awkward = planted_study(claims=[{"title": AWKWARD, "rate": "n^-2"}]).to_latex()
    tables = awkward + (talk.out / "verdicts.tex").read_text("utf-8")
    document = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + f"\n{tables}\\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout
    assert r"50\% of a\_b \& \$x" in awkward


def test_a_figure_shows_in_a_fresh_jupyter_kernel():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel()
    shown = []
    try:
        code = "from verify import check_rate\ncheck_rate([1, 2, 4, 8], [8, 4, 2, 1], '1/n').figure()"
        client.execute_interactive(
            code, output_hook=lambda m: shown.extend(m["content"].get("data", ())), timeout=120
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "image/png" in shown


@pytest.mark.drawn
def test_letters_that_no_font_has_are_named_in_a_warning(tmp_path, monkeypatch):
    installed = fonts.font_manager.fontManager.ttflist
    monkeypatch.setattr(
        fonts.font_manager.fontManager, "ttflist", [f for f in installed if "DejaVu" in f.name]
    )
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    said = []
    planted_study(y_label="误差 γ₀").write(tmp_path, say=said.append)
    assert said == [
        "warning: no installed font has 误差, so the PDF figures show boxes there; use the SVG ones"
    ]


def test_a_letter_is_taken_from_another_font_that_has_it():
    families, missing = fonts.families_for("a 𝒜")  # matplotlib brings STIX, which has this
    assert (families[0], len(families), missing) == ("DejaVu Sans", 2, "")


def test_the_owner_of_a_table_is_told_what_to_use(cli):
    run = cli(EXAMPLES / "own_data.toml")
    (choice,) = (
        c for c in json.loads((run.out / "results.json").read_bytes())["claims"] if c["id"] == "data.choice"
    )
    curves = {figure["label"]: figure["plot"]["curves"][0] for figure in choice["figures"]}
    safe = [
        (y, x, label)
        for label, curve in curves.items()
        for x, y, doubled in zip(curve["x"], curve["y"], curve["y"][1:], strict=False)
        if y and doubled
    ]
    error, step, width = min(safe)
    assert (
        f"To predict “distance” by SGD on random features, use γ₀ = {step:.3g} and {width},"
        in choice["summary"]
    )
    assert choice["summary"].startswith("The min-norm fit (least squares on the features) did better")
    assert f"assumptions on this data, at {width} and γ₀ = {step:.3g}" in (run.out / "index.html").read_text(
        "utf-8"
    )
    assert [f["plot"]["best"][:2] for f in choice["figures"] if f["plot"].get("best")] == [[step, error]]
    assert run.stdout.startswith(f"data.choice: {choice['summary']}")
    assert (run.out / "index.html").read_text("utf-8").count("It depends on nothing in your data") == 1


@pytest.mark.parametrize(
    ("signal", "caution"), [(0, "SGD is hardly better"), (30, "Linear regression on the inputs did")]
)
def test_the_advice_says_first_when_sgd_is_the_wrong_tool(signal, caution):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    results = check_study(
        {"data": {"path": Dataset(X, signal * X[:, 0] + rng.standard_normal(200))}, "trials": 12}
    )
    assert results.record["claims"][0]["summary"].startswith(caution)


def test_a_title_says_what_narrows_its_claim():
    claim = {"rate": "1/n", "cases": {"k": [2, 3]}, "when": "k < n"}
    assert (
        planted_study(claims=[claim], constants={"k": 1})
        .record["claims"][0]["title"]
        .endswith("for k = 2, 3, when k < n")
    )


def test_a_mixed_claim_says_which_cases_its_numbers_are_of():
    results = planted_study(claims=[{"rate": "n^-k", "cases": {"k": [1, 2]}}], constants={"k": 1})
    holding, violated = StudyRecord(**results.record).checks
    assert finding([holding, violated]).measures.startswith("For “k = 2”, at n = 256, value is")
    undecided = violated.model_copy(update={"verdict": "inconclusive"})
    assert finding([holding, undecided]).measures.startswith("Where it holds, in this range it is tight")


def test_many_claims_with_none_featured_still_get_their_lines():
    claims = [{"rate": "1/n"}] * 14 + [{"id": "false", "rate": "n^-2"}]
    (part,) = Outline(StudyRecord(**planted_study(claims=claims).record)).parts
    assert (len(part.main), part.main[0].claim.id) == (12, "false")


@pytest.mark.parametrize(
    ("problem", "whose"),
    [({"m": 128}, "the advised value of γ₀"), ({"gamma0": 0.9}, "your setting of γ₀ = 0.9")],
)
def test_a_step_that_breaks_the_condition_is_blamed_on_whoever_chose_it(problem, whose):
    X = np.random.default_rng(0).uniform(size=(80, 2))
    study = {"data": {"path": Dataset(X, X[:, 0])}, "problem": problem, "trials": 2}
    assert re.search(f"not met: γ₀ r′ Tr Σ < 1 .* It depends on {whose}", repr(check_study(study)))


@pytest.mark.parametrize("low", [1e-7, 0.0031, 0.72, 16])
@pytest.mark.parametrize("span", [1, 3, 8, 30, 200, 1e3, 1e9])
def test_a_log_axis_has_a_readable_number_of_ticks(low, span):
    axes = Figure().add_subplot()
    set_scale(axes, "x", True, np.array([low, low * span]))
    shown = [tick for tick in axes.get_xticks() if axes.get_xlim()[0] <= tick <= axes.get_xlim()[1]]
    assert 2 <= len(shown) <= 7
