"""The verdicts as a LaTeX table, which needs booktabs and nothing else."""

import re
import unicodedata
from collections.abc import Iterator

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from verify.report.pages.outline import Outline, Section
from verify.report.words import phrases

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
    **{digit: f"_{k}" for k, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"^{k}" for k, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: sign for sign in "<>|"},
    **dict(zip("ε−⁻ᵀ′‖{}√·", r"\epsilon - ^- ^T ' \| \{ \} \surd \cdot".split(), strict=True)),  # noqa: SIM905
    **{"→": r"\to", "←": r"\leftarrow", "↑": r"\uparrow", "↓": r"\downarrow"},
    "≲": r"\mathrel{\stackrel{<}{\sim}}",
    "≳": r"\mathrel{\stackrel{>}{\sim}}",
}
_SPELLED = _TEXT | {sign: f"${code}$" for sign, code in _MATH.items()}
_SYMBOL = r"\\ensuremath\{((?:\\not)?(\\[a-zA-Z]+)|[a-zA-Z*|/:~-])\}"  # pylatexenc's code for one sign
# Without the package latexsym, LaTeX defines these as errors, so they can have no stand-in.
_RESERVED = r"\\(mho|Join|Box|Diamond|leadsto|sqsu[bp]set|(un)?[lr]hd)\b"
_PUNCTUATION = "–—‘’“”…†‡•‰€™№"  # pdfLaTeX reads these as they are
_WITHOUT_AMSMATH = {
    r"\begin{cases}": r"\left\{\begin{array}{ll}",
    r"\end{cases}": r"\end{array}\right.",
    r"\text{": r"\mbox{",
    r"\mathbb": r"\mathbf",
}
_VARIANTS = {"<super>": "textsuperscript", "<sub>": "textsubscript", "<font>": "textbf"}


def verdict_table(outline: Outline) -> str:
    """One row a claim. The source's claims and the study's own never share a piece."""
    tables = []
    letters: set[str] = set()
    for part in outline.parts:
        rows = [_row(each) for sections in part.topics.values() for each in sections if each.finding]
        letters.update(unicodedata.normalize("NFKC", "".join(map("".join, rows))), *map("".join, rows))
        tables += ["\n".join(_tabular(part.title, piece)) for piece in _pieces(rows)]
    head = "\n".join([r"% It needs \usepackage{booktabs}.", r"{\small", *_stand_ins(letters)])
    return head + "\n" + "\n\n\\medskip\n".join(tables) + "\\par}\n"


def _stand_ins(letters: set[str]) -> Iterator[str]:
    """Define each symbol's command as its name in words, in case the document loads no package that has it."""
    commands = {found[2]: letter for letter in sorted(letters) if (found := _symbol(letter)) and found[2]}
    return (
        rf"\providecommand{{{command}}}{{\mbox{{{_named(letter)}}}}}" for command, letter in commands.items()
    )


def _symbol(letter: str) -> re.Match[str] | None:
    code = "" if letter in _SPELLED or letter.isascii() else get_builtin_uni2latex_dict().get(ord(letter), "")
    return None if re.search(_RESERVED, code) else re.fullmatch(_SYMBOL, code)


def _named(letter: str) -> str:
    return f"({unicodedata.name(letter, 'unknown sign').lower()})"


def _pieces(rows: list[list[str]]) -> list[list[list[str]]]:
    pieces: list[list[list[str]]] = []
    room = 0.0
    for row in rows:
        lengths = (len(cell) / (width * LETTERS) for cell, width in zip(row, WIDTHS, strict=False))
        lines = max(lengths) + (4.5 if row[-1] else 1.5)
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
    yield "\n\\addlinespace\n".join(_line(cells, formula) for *cells, formula in rows)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _row(section: Section) -> list[str]:
    """Return its cells as text, and last its repair as a formula, if that has one in plain letters."""
    found = section.finding
    assert found
    counts = ", ".join(f"{count} {verdict}" for verdict, count in phrases.tally(section.checks))
    offer = found.repair
    formula = offer.latex if offer and offer.latex.isascii() else ""
    change = offer and (offer.change if formula else str(offer))
    repair = f"Repair: {change or 'the bound below'}. {offer.scope}" if offer else ""
    measured = " ".join(filter(None, (found.measures, found.reason, repair)))
    return [section.claim.title, counts if found.cases else found.line, measured, formula]


def _line(cells: list[str], formula: str = "") -> str:
    text = " & ".join(rf"\raggedright {_escaped(cell)}" for cell in cells)
    for needs_amsmath, plain in _WITHOUT_AMSMATH.items():
        formula = formula.replace(needs_amsmath, plain)
    return text + (rf" \par\smallskip ${formula}$" if formula else "") + r" \tabularnewline"


def _spelled(letter: str) -> str:
    """Raised, lowered and fancy letters, such as ᵈ, ₜ and ℝ, are built from plain ones. A bare accent is dropped."""
    if letter in _SPELLED:
        return _SPELLED[letter]
    if found := _symbol(letter):
        return f"${found[1]}$"
    kind, plain = unicodedata.decomposition(letter).split(" ")[0], unicodedata.normalize("NFKC", letter)
    if kind in _VARIANTS and plain.isascii():
        return rf"\{_VARIANTS[kind]}{{{''.join(map(_spelled, plain))}}}"
    if unicodedata.category(letter) == "Me" or unicodedata.combining(letter):
        return ""
    if letter <= "ÿ" or letter in _PUNCTUATION:
        return letter
    if kind in _VARIANTS and not all(map(_symbol, plain)):
        return _named(letter)
    if "\u2100" <= letter <= "\u218f" and not plain.isascii():  # letterlike signs, of no script
        return _named(letter)
    if plain != letter:
        return "".join(map(_spelled, plain))
    is_script = unicodedata.category(letter)[0] in "LM" or "IDEOGRAPHIC" in unicodedata.name(letter, "")
    return letter if is_script and "GREEK" not in unicodedata.name(letter, "") else _named(letter)


def _escaped(text: str) -> str:
    """Letters that pdfLaTeX lacks, such as Chinese, are left for XeLaTeX or LuaLaTeX."""
    words = "".join(
        letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", text)
    ).split()
    spelled = re.sub(r"(?<!\\)\$\$", "{}", "".join(map(_spelled, " ".join(words))))
    power = r"\\textasciicircum\{\}(?:\(([^()]*)\)|(-?\d+(?:\.\d+)?))"
    return re.sub(power, lambda found: rf"\textsuperscript{{{found[1] or found[2] or ''}}}", spelled)
