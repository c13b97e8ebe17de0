import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest

from rfbounds.datasets import Dataset
from verify import check_study
from verify.study.reading import Reader

STUDY = """\
[problem]
m = "n/2"
d = 8
gamma0 = 0.2
[sweep]
n = [8, 16, 32, 64]
[[claims]]
quantity = "bias"
rate = "1"
"""


@pytest.fixture
def study(tmp_path):
    def write(*swaps, text=STUDY, encoding="utf-8"):
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return tmp_path / "study.toml"

    return write


def verdicts(claim, sweep=None, **problem):
    spec = {
        "problem": {"m": 8, "d": 8, "n": 64, **problem},
        "sweep": sweep or {"n": [32, 64, 128, 256]},
        "claims": [claim],
    }
    return [check["verdict"] for check in check_study(spec).checks]


@pytest.mark.parametrize(
    ("swaps", "encoding"),
    [
        (("\n", "\r\n"), "utf-16"),
        (("gamma0", "γ0"), "utf-8-sig"),
        (
            (
                "8, 16, 32, 64",
                "8,16,32, 64",
                'rate = "1"',
                'rate = "1"\nset = {ζ = 0}\ntitle = "for a, ζ = 0"',
            ),
            "utf-8",
        ),
        (("[problem]", "[ Problem ]", "quantity", "Quantity"), "utf-8"),
        (('m = "n/2"\n', "", "[[claims]]", 'm = "n/2"\n[claims]'), "utf-8"),
    ],
)
def test_a_study_as_people_save_it(study, swaps, encoding):
    clean = set(Reader().read(study()).first_requests())
    assert set(Reader().read(study(*swaps, encoding=encoding)).first_requests()) == clean


@pytest.mark.parametrize(
    ("swaps", "message"),
    [
        (("gamma0", "gama0"), "line 4: problem gama0: unknown key (did you mean 'gamma0'?)"),
        (
            ("quantity", "quantitiy"),
            "line 8: claims number 1 quantitiy: unknown key (did you mean 'quantity'?)",
        ),
        (("rate", "bound"), "did you mean 'rate' or 'at_most'"),
        (('"bias"', '"bais"'), "did you mean 'bias'"),
        (('"bias"', '""'), "line 8: claims number 1 quantity: the formula '' cannot be read"),
        (('"1"', '"n^zetta"'), "line 9: claims number 1 rate: the formula 'n^zetta' has the unknown symbol"),
        (('"1"', '"9^9^9"'), "too large"),
        (('"1"', '"16 - n"'), "must be above 0"),
        (('"1"', "\"__import__('os').getcwd()\""), "may hold only"),
        (("8, 16, 32, 64", "8, 16, 32"), "at least 4 sizes"),
        (("8, 16, 32, 64", "0, 16, 32, 64"), "n must be a whole number of at least 1, got 0"),
        (("gamma0 = 0.2", "zeta = 1"), "line 4: problem zeta: zeta must lie in [0, 1), got 1.0"),
        (("0.2", "nan"), "must be a finite number"),
        (("0.2", "0,2"), "line 4"),
        (("[sweep]", "[cases]\ntau = [0,5, 1,5]\n[sweep]"), "line 6: a comma with no space"),
        (("0.2", "[0.1, 0.2]"), "put a list in [sweep] or [cases]"),
        (("d = 8", 'd = "m"', '"n/2"', '"d"'), "depends on itself"),
        (("d = 8", "d = 8\nn = 8", "n = [", "tau = ["), "add to_zero"),
        (
            ("[sweep]", f"[cases]\ntau = {list(range(50))}\nd = {list(range(1, 51))}\n[sweep]"),
            "10,000 settings",
        ),
        (("[problem]", "trials = 1000000\n[problem]"), "100000"),
        (("[problem]", "format = 2\n[problem]"), "upgrade rfbounds"),
        (('rate = "1"', 'equals = "1"'), "equals needs an allowance"),
        (('rate = "1"', "beats = {gamma0 = 0.2}"), "the two sides are the same"),
        (("d = 8", "d = 8\nbatch = 2", '"bias"', '"B1"'), "plain SGD alone"),
        (("[problem]", "[constants]\ntrace = 1\n[problem]"), "is computed from the problem"),
        (("[sweep]", "[cases]\ntail = [0.1, 0.9]\n[sweep]"), 'no effect without output = "tail"'),
        (('"bias"', '"test_mse"'), "needs a data set"),
        (('"n/2"', '"10^6"'), "TB of memory"),
        (("[problem]", 'model = "sim.py:simulate"\n[problem]'), "on the command line: --model"),
        (("[problem]", 'model = "random-feature"\n[problem]'), "did you mean 'random-features'"),
        (
            ('rate = "1"', 'rate = "1"\nexpect = "false"'),
            "line 10: claims number 1 expect: should be 'holds'",
        ),
        (('rate = "1"', 'rate = "1"\nassumptions = ["lipshitz"]'), "did you mean 'lipschitz'"),
        (('rate = "1"', 'rate = "1"\nlabel = "{zetta}"'), "did you mean 'zeta'"),
        (('rate = "1"', 'rate = "1"\naxis = "1/n"'), "must rise with n"),
        (('rate = "1"', 'rate = "1"\naxis = "trace"'), "for figures alone"),
        (
            ('rate = "1"', '[[claims.checks]]\nrate = "1"\n[[claims.checks]]\nrate = "q"'),
            "line 12: claims number 1 checks number 2 rate",
        ),
        (('rate = "1"', "[[claims.figures]]\nrate = 1"), "figures number 1 rate: unknown key"),
        (("[8, 16, 32, 64]", "{ from = 8, to = 1e30 }"), "may span 30 doublings"),
        (("[8, 16, 32, 64]", '"$size"\n[presets.a]\nsizes = [8]'), "did you mean 'sizes'"),
        (("[problem]", "[presets]\na.sizes = 1\nb.size = 2\n[problem]"), "presets b size: unknown value"),
        (("[problem]", 'include = ["study.toml"]\n[problem]'), "cannot include others"),
        (("[problem]", "#" * 300_000 + "\n[problem]"), "larger than the limit"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_gets_one_line(study, refused, swaps, message):
    assert message in refused(study(*swaps))


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ({"equals": "bias + variance", "allowance": 1e-8}, "holds"),
        ({"equals": "2 * excess", "allowance": 0.1}, "violated"),
        ({"quantity": "f_norm", "equals": "1", "allowance": 1e-9}, "holds"),
        ({"quantity": "bias", "at_most": "trace * f_norm^2"}, "holds"),
        ({"quantity": "bias", "at_most": "1e-6 * r′"}, "violated"),
        ({"quantity": "bias / untrained", "shape": "decreasing"}, "holds"),
        ({"quantity": "bias", "shape": "peak", "at": 64}, "violated"),
        ({"quantity": "bias", "beats": {"batch": 8}}, "holds"),
        ({"quantity": "bias", "beats": {"epochs": 3}}, "violated"),
        ({"quantity": "bias", "set": {"momentum": 0.5}, "beats": {}}, "holds"),
        ({"at_most": "1 / sqrt(1 - 8*gamma0)", "when": "8*gamma0 < 1"}, "out-of-scope"),
        ({"quantity": "variance", "rate": "1", "assumptions": True}, "out-of-scope"),
        ({"quantity": "untrained", "rate": "bias"}, "out-of-scope"),
        ({"at_most": "1", "when": "m <= n and (zeta > 0 or tau > 2)"}, "out-of-scope"),
        ({"quantity": "log(bias - 0.05)", "at_most": "1"}, "inconclusive"),
        ({"rate": "1", "set": {"gamma0": 30}}, "diverged"),
    ],
    ids=str,
)
def test_each_kind_of_claim(claim, verdict):
    assert verdicts(claim) == [verdict]


def test_a_users_symbols_keep_their_case():
    spec = {
        "constants": {"D": 100, "C": 1, "c": 2},
        "cases": {"D": [1], "C": [3]},
        "sweep": {"K": [1, 2], "n": "16*K"},
    }
    (check,) = check_study(
        spec | {"problem": {"m": 8, "d": 8}, "claims": [{"at_most": "D + C + c + d"}]}
    ).checks
    assert check["plot"]["curves"][1]["y"] == [14, 14]


def test_held_out_error_feels_the_added_noise():
    X = np.random.default_rng(0).standard_normal((100, 3))
    spec = {"data": {"path": Dataset(X, X[:, 0]), "profile": False}, "problem": {"n": 50, "m": 8}}
    results = check_study(
        spec
        | {"sweep": {"tau": [0, 1000, 10000]}, "claims": [{"quantity": "test_mse", "shape": "decreasing"}]}
    )
    (curve,) = (c for c in results.checks[0]["plot"]["curves"] if c["role"] == "measured")
    assert curve["y"][2] / curve["y"][1] == pytest.approx(100, rel=0.01)  # the draws are shared


def test_a_descending_sweep_tends_to_zero():
    sweep = {"tau": [1, 0.5, 0.25, 0.125]}
    assert [verdicts({"quantity": "variance", "rate": bound}, sweep) for bound in ("τ^2", "τ^3")] == [
        ["holds"],
        ["violated"],
    ]


def test_the_small_size_trap_is_not_called_violated():
    claim, sweep = {"quantity": "variance", "rate": "m/n"}, {"n": [32, 64, 128, 256, 512]}
    assert verdicts(claim, sweep, m=32, d=32, gamma0=0.2) == ["inconclusive"]


def test_held_out_error_of_a_data_set_from_python():
    X = np.random.default_rng(0).standard_normal((300, 3))
    spec = {
        "data": {"path": Dataset(X, X[:, 0] + 5), "profile": False},
        "problem": {"m": 32},
        "sweep": {"n": [16, 64, 256]},
        "claims": [{"quantity": "test_mse", "shape": "decreasing"}],
    }
    results = check_study(spec)
    assert results.to_frame()["verdict"].tolist() == ["holds"]
    assert results.record["study"]["data"]["scaling"] == "columns"


def test_a_sample_stands_for_a_large_table_but_held_out_errors_see_all_rows(monkeypatch):
    """The rows are sorted by their label, whose variance is 1: the first 400 alone would give 0.04."""
    monkeypatch.setattr("verify.study.reading.DISTRIBUTION_ROWS", 400)
    y = np.linspace(-1, 1, 2000) * 3**0.5
    X = np.random.default_rng(0).standard_normal((2000, 3))
    results = check_study({"data": {"path": Dataset(X, y)}, "problem": {"n": 40, "m": 16}})
    (check,) = results.checks
    assert check["plot"]["curves"][0]["y"] == pytest.approx([1] * 3, abs=4 * (0.8 / 400) ** 0.5)
    (held_out,) = (claim for claim in results.record["claims"] if claim["id"] == "data.held-out")
    curves = {curve["label"]: curve["y"] for curve in held_out["figures"][0]["plot"]["curves"]}
    assert curves["the mean label"][0] == pytest.approx(1, abs=4 * (2 / 40**2 + 0.8 / 1960) ** 0.5)


def test_a_users_text_stays_text(study, cli):
    text = "=<script>alert(1)</script> $a_b^{$ ../../x"
    out = cli(
        study(
            "[problem]",
            f"title = '{text}'\n[problem]",
            "[[claims]]",
            f"[[claims]]\nid = '{text}'\ntitle = '{text}'",
        )
    ).out
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.count("<script") == 1  # the report's own
    assert "=&lt;script&gt;alert(1)&lt;/script&gt; $a_b^{$" in page
    assert [path.name for path in (out / "figures").glob("*.svg")] == ["script-alert-1-script-a-b-x.svg"]
    assert json.loads((out / "results.json").read_bytes())["checks"][0]["claim"] == text


@pytest.mark.drawn
def test_a_users_column_names_stay_text(tmp_path, cli):
    rows = [
        (group, n, 1 / n + trial / 1e3)
        for group in ("=1+1", "_$x$")
        for n in (1, 2, 4, 8)
        for trial in range(4)
    ]
    with (tmp_path / "runs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("kind", "n", "=cost_$ <b>$"), *rows])
    out = cli(
        "--measurements",
        tmp_path / "runs.csv",
        "--value",
        "=cost_$ <b>$",
        "--along",
        "n",
        "--bound",
        "1",
        "--group",
        "kind",
    ).out
    labels = set(ElementTree.parse(out / "figures" / "bound.svg").getroot().itertext())
    assert {"=cost_$ <b>$", "kind = _$x$"} <= labels
    with (out / "measurements.csv").open() as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
