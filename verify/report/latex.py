"""The verdicts as a LaTeX table, which needs booktabs and nothing else."""

import re
import unicodedata
from collections.abc import Iterator

from verify.formulas.names import GREEK
from verify.report import phrases
from verify.report.outline import Outline, Section

WIDTHS = (0.3, 0.16, 0.46)  # of the line
LETTERS, LINES = 65, 42  # of a page. A tabular cannot break, so a longer table comes in pieces.
_TEXT = {
    **{sign: f"\\{sign}" for sign in "&%$#_"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",  # it would be an optional argument after a rule
    "*": r"*\allowbreak{}",
    "`": r"\textasciigrave{}",
    "\u0303": r"\textasciitilde{}",
}
_MATH = {
    **{letter: f"\\{name}" for letter, name in GREEK.items()},
    **{letter: f"\\{unicodedata.name(letter).split()[-1].title()}" for letter in "ΓΔΘΛΞΠΣΦΨΩ"},
    **{digit: f"_{k}" for k, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"^{k}" for k, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: sign for sign in "<>|"},
    **dict(zip("ιυχℓ−⁻ᵀ′‖{}", r"\iota \upsilon \chi \ell - ^- ^T ' \| \{ \}".split(), strict=True)),  # noqa: SIM905
    **dict(zip("≤≥≠≈≼≍±×·", r"\leq \geq \neq \approx \preceq \asymp \pm \times \cdot".split(), strict=True)),  # noqa: SIM905
    **dict(zip("→∞∝√∈∑∇", r"\to \infty \propto \surd \in \sum \nabla".split(), strict=True)),  # noqa: SIM905
    "≲": r"\mathrel{\stackrel{<}{\sim}}",
    "≳": r"\mathrel{\stackrel{>}{\sim}}",
}
_SPELLED = _TEXT | {sign: f"${code}$" for sign, code in _MATH.items()}
_VARIANTS = {"<super>": "textsuperscript", "<sub>": "textsubscript", "<font>": "textbf"}


def verdict_table(outline: Outline) -> str:
    """One row a claim. The source's claims and the study's own never share a piece."""
    tables = []
    for part in outline.parts:
        rows = [_row(each) for sections in part.topics.values() for each in sections if each.finding]
        tables += ["\n".join(_tabular(part.title, piece)) for piece in _pieces(rows)]
    return "% It needs \\usepackage{booktabs}.\n{\\small\n" + "\n\n\\medskip\n".join(tables) + "\\par}\n"


def _pieces(rows: list[list[str]]) -> list[list[list[str]]]:
    pieces: list[list[list[str]]] = []
    room = 0.0
    for row in rows:
        lines = 1.5 + max(len(cell) / (width * LETTERS) for cell, width in zip(row, WIDTHS, strict=True))
        if lines > room:
            pieces.append([])
            room = LINES
        pieces[-1].append(row)
        room -= lines
    return pieces


def _tabular(title: str, rows: list[list[str]]) -> Iterator[str]:
    yield r"\noindent\begin{tabular}{@{}" + "".join(f"p{{{width}\\linewidth}}" for width in WIDTHS) + "@{}}"
    yield r"\toprule"
    yield _line([title or "Claim", "Verdict", "Measured"])
    yield r"\midrule"
    yield "\n\\addlinespace\n".join(map(_line, rows))
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _row(section: Section) -> list[str]:
    found = section.finding
    assert found
    counts = ", ".join(f"{count} {verdict}" for verdict, count in phrases.tally(section.checks))
    repair = f"Repair: {found.repair.replace(' * ', ' ')}." if found.repair else ""
    measured = " ".join(filter(None, (found.measures, repair, found.reason)))
    return [section.claim.title, counts if found.cases else found.verdict, measured]


def _line(cells: list[str]) -> str:
    return " & ".join(rf"\raggedright {_escaped(cell)}" for cell in cells) + r" \tabularnewline"


def _spelled(letter: str) -> str:
    """Raised, lowered and fancy letters, such as ᵈ, ₜ and ℝ, are built from plain ones. A bare accent is dropped."""
    if letter in _SPELLED:
        return _SPELLED[letter]
    kind, plain = unicodedata.decomposition(letter).split(" ")[0], unicodedata.normalize("NFKC", letter)
    if kind in _VARIANTS:
        return rf"\{_VARIANTS[kind]}{{{''.join(map(_spelled, plain))}}}"
    return "" if unicodedata.combining(letter) else letter


def _escaped(text: str) -> str:
    """Letters that pdfLaTeX lacks, such as Chinese, are left for XeLaTeX or LuaLaTeX."""
    words = "".join(
        letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", text)
    ).split()
    spelled = re.sub(r"(?<!\\)\$\$", "{}", "".join(map(_spelled, " ".join(words))))
    power = r"\\textasciicircum\{\}(?:\(([^()]*)\)|(-?\d+(?:\.\d+)?))"
    return re.sub(power, lambda found: rf"\textsuperscript{{{found[1] or found[2] or ''}}}", spelled)
