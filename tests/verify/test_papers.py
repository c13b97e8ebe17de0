"""Every statement of a paper, from its LaTeX."""

import json
from pathlib import Path

import pytest

from verify import check_study
from verify.report.pages.writing import redraw
from verify.study.papers import paper_study

ROOT = Path(__file__).parents[2]
TRUE, FALSE = r"For $x > 0$, $\log x \le x$.", r"For $x > 0$, $x^2 \ge x$."


def lemma(body, name="lemma"):
    return f"\\begin{{{name}}}{body}\\end{{{name}}}\n"


@pytest.fixture
def paper(tmp_path):
    def write(text, **others):
        (tmp_path / "src").mkdir(exist_ok=True)
        for name, content in {"paper": text, **others}.items():
            (tmp_path / "src" / f"{name}.tex").write_text(content, encoding="utf-8")
        return tmp_path / "src" / "paper.tex"

    return write


def listed(path):
    return [(each.id, each.title, each.place) for each in paper_study(path).paper.statements]


def test_statements_are_found_under_their_own_names_and_nothing_else_is(paper):
    text = "\n".join(
        [
            r"\newtheorem{prp}[thm]{Proposition} \newtheorem{claim}{Remark} \declaretheorem[name=Fact]{fct}",
            r"\def\bl{\begin{lemma}} \def\el{\end{lemma}}",
            lemma(rf"[H\"older~\cite[p.~3]{{a}}]\label{{a,b}}{TRUE}", "prp") + lemma(TRUE, "claim"),
            f"% {lemma(FALSE)}\\iffalse {lemma(FALSE)} \\fi \\begin{{comment}}{lemma(FALSE)}\\end{{comment}}",
            rf"\bl {TRUE} \el \begin{{restatable}}[Twice]{{fct}}{{again}}\label{{c}}{TRUE}\end{{restatable}}",
            r"\end{document}" + lemma(FALSE),
        ]
    )
    assert listed(paper(text)) == [
        ("a-b", "Proposition (Hölder)", "paper.tex, line 3"),
        ("lemma-line-10", "Lemma", "paper.tex, line 10"),
        ("c", "Fact (Twice)", "paper.tex, line 10"),
    ]


def test_input_is_followed_within_the_folder_and_no_further(paper, tmp_path):
    (tmp_path / "secret.tex").write_text(lemma(FALSE))
    path = paper(r"\input{part} \input{../secret} \input{link} \input{paper}", part="\n" + lemma(TRUE))
    (path.parent / "link.tex").symlink_to(tmp_path / "secret.tex")
    assert listed(path) == [("lemma-line-2", "Lemma", "part.tex, line 2")]
    assert [each.split("since it ")[1] for each in paper_study(path).warnings] == [
        *["lies outside the paper's folder."] * 2,
        "puts itself in.",
    ]


def test_each_statement_has_the_macros_in_force_there(paper):
    body = lemma(r"For $x \ge \low$, $x^2 \ge x$.")
    checks = check_study(paper(rf"\newcommand{{\low}}{{1}} {body} \renewcommand{{\low}}{{0}} {body}")).checks
    assert [each["verdict"] for each in checks] == ["holds", "violated"]


def test_a_comment_adds_a_hypothesis(paper):
    assert check_study(paper(lemma("\n% rfbounds: $x \\ge 1$\n% and $x \\le 0$\n" + FALSE)))


def test_what_is_not_read_leaves_the_status_0(cli, paper):
    unread = lemma(r"Let $f$ be convex. Then $f(0) \le 1$.") + lemma(r"For $x > 0$, $\loop \le x$.")
    empty = lemma(r"Let $x > 2$ with $x^2 < 1$. Then $x \le 0$.")
    run = cli(paper(r"\def\loop{\loop\loop}" + lemma(TRUE) + unread + empty))
    assert (run.status, len(run.checks)) == (0, 1)
    causes = run.stdout.split("Not read:")[1].splitlines()[1:4]
    assert [
        word in line for word, line in zip(("“convex”", "without end", "no point"), causes, strict=True)
    ] == [True] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lemma(r"Let $f$ be convex. Then $f(0) \le 1$."), "nothing in paper.tex could be read"),
        (lemma(r"Let $x > 2$ with $x^2 < 1$. Then $x \le 0$."), "nothing in paper.tex could be read"),
        ("Only words.", "has no lemma"),
    ],
)
def test_a_paper_in_which_nothing_is_read_exits_2(cli, paper, text, message):
    run = cli(paper(text))
    assert run.status == 2
    assert message in run.stderr


def test_files_that_multiply_are_refused(refused, paper):
    files = {f"f{k}": rf"\input{{f{k + 1}}}" * 10 for k in range(9)}
    assert "500 files" in refused(paper(r"\input{f0}", **files))


@pytest.mark.drawn
def test_the_false_come_first_on_any_number_of_workers_and_text_stays_text(cli, paper, tmp_path):
    path = paper(lemma(TRUE) + lemma(r"[<b>x</b>]\label{../<i>}" + FALSE) + lemma("No formula."))
    one, two = cli(path), cli(path, "--jobs", "2", out=tmp_path / "two")
    assert (one.status, one.checks) == (1, two.checks)
    places = [
        one.stdout.index(each) for each in ("False:", "stands alone", "No counterexample found:", "Not read:")
    ]
    assert places == sorted(places)
    page = redraw(one.out, 1, print).read_text(encoding="utf-8")
    assert "Not read" in page
    assert "<i>" not in page
    assert len(json.loads((one.out / "results.json").read_bytes())["study"]["paper"]["statements"]) == 3


def test_the_guide_shows_what_its_paper_prints(cli):
    run = cli(ROOT / "examples" / "paper.tex", "--budget", "8")
    shown = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8").split("```text\n")[1].split("```")[0]
    assert run.stdout.startswith(shown)


@pytest.mark.parametrize(
    ("preamble", "verdicts"),
    [
        (r"\NewDocumentCommand{\low}{}{1}", ["holds"]),
        (r"\def\low{1} \begin{proof} \renewcommand{\low}{0} \end{proof}", ["holds"]),
        (r"\def\low{1} \newif\ifshort \ifshort \def\low{0} \fi", []),
        (r"\def\low{1} \RenewDocumentCommand{\low}{o}{0}", []),
    ],
)
def test_a_macro_is_never_given_a_meaning_that_it_may_not_have(paper, preamble, verdicts):
    checks = check_study(paper(preamble + lemma(TRUE) + lemma(r"For $x \ge \low$, $x^2 \ge x$."))).checks
    assert [each["verdict"] for each in checks[1:]] == verdicts


def test_environments_and_files_as_people_declare_them(paper):
    text = "\n".join(
        [
            r"\newtheorem{algo}{Algorithm} \newtheorem{theorem}{Théorème} \newcommand{\stop}{\end{document}}",
            r"\newenvironment{mine}{\begin{lem}}{\end{lem}} \input{blank} \import{./}{part}",
            lemma(TRUE, "algo") + lemma(r"[{On $[0,1)$}]" + TRUE, "theorem") + lemma(TRUE, "mine"),
        ]
    )
    titles = [title for _, title, _ in listed(paper(text, blank="\n" * 9, part=lemma(TRUE, "cor")))]
    assert titles == ["Corollary", "Theorem (On [0,1))", "Lemma"]
