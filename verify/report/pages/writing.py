"""Draw a report's files from its results: the page, the figures, the LaTeX table and the counterexamples."""

import base64
import gzip
import re
import shlex
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from joblib import delayed
from markupsafe import Markup, escape

from rfbounds.errors import InputError
from verify.report.figures.drawings import Drawn, rendered_figure
from verify.report.figures.numbers import figure_csv
from verify.report.figures.svg import data_url
from verify.report.pages.latex import verdict_table
from verify.report.pages.notation import used_notation
from verify.report.pages.outline import Outline
from verify.report.stored.counterexamples import shareable_study
from verify.report.words import findings, phrases
from verify.results import folder
from verify.results.folder import Say
from verify.results.formats import read_results
from verify.results.ledger import COUNTEREXAMPLES, FIGURES, INDEX, LATEX, RESULTS
from verify.results.records import Details, StudyRecord
from verify.results.upgrade import upgraded
from verify.running.workers import pool

if TYPE_CHECKING:
    from verify.report.figures.style import Rendered
    from verify.report.pages.typesetting import Typeset

FEW_FIGURES = 8  # so many are drawn sooner than workers would start


def write_report(
    results: StudyRecord,
    out: Path,
    jobs: int,
    say: Say,
    stored: Mapping[str, bytes] = {},
    inputs: Collection[Path] = (),
) -> Path:
    """Draw the results, put them in the folder with the `stored` files, and return the page's path."""
    folder.prepare(out, [INDEX, *stored], inputs)
    folder.publish(out, {**stored, **_report_files(results, out, jobs, say)}, say, inputs)
    return out / INDEX


def redraw(out: Path, jobs: int, say: Say) -> Path:
    path = out if out.is_file() else out / RESULTS
    if path.name != RESULTS and (path.parent / RESULTS).exists():
        raise InputError(
            f"{path.parent} has the report of its {RESULTS}; move {path.name} to a folder of its own"
        )
    return write_report(upgraded(read_results(path)), path.parent, jobs, say)


def _report_files(results: StudyRecord, out: Path, jobs: int, say: Say) -> dict[str, bytes]:
    outline = Outline(results)
    drawn = {name: each for panel in outline.panels for name, each in panel.drawings.items()}
    statements = list(dict.fromkeys(claim.statement for claim in results.claims if claim.statement))
    offers = (each.finding.repair for each in outline.sections if each.finding)
    repairs = [offer.latex for offer in offers if offer and offer.latex]
    typeset, rendered = _drawn(list(drawn.values()), [*statements, *repairs], jobs)
    files = {
        f"{COUNTEREXAMPLES}/{name}": _counterexample(details, out / COUNTEREXAMPLES / name)
        for name, details in outline.counterexamples.items()
    }
    files |= {f"{COUNTEREXAMPLES}/{name}": text.encode() for name, text in outline.proofs.items()}
    for name, figure in zip(drawn, rendered, strict=True):
        forms = {"svg": figure.svg, "pdf": figure.pdf, "csv": figure_csv(drawn[name])}
        files |= {f"{FIGURES}/{name}.{suffix}": content for suffix, content in forms.items()}
    if missing := "".join(dict.fromkeys(letter for figure in rendered for letter in figure.missing)):
        say(
            f"warning: no installed font has {missing[:20]}, so the PDF figures show boxes there; use the SVG ones"
        )
    if results.checks:
        files[LATEX] = verdict_table(outline).encode()
    page = _environment().get_template("report.html")
    shown = {"results": results, "outline": outline, "notation": used_notation(results), "typeset": typeset}
    return files | {INDEX: page.render(shown, files=files).encode()}


def _drawn(drawings: list[Drawn], statements: list[str], jobs: int) -> tuple["Typeset", list["Rendered"]]:
    tasks = [delayed(_typeset)(statements), *map(delayed(rendered_figure), drawings)]
    typeset, *rendered = pool(jobs if len(drawings) > FEW_FIGURES else 1, "list")(tasks)
    return typeset, rendered


def _counterexample(details: Details, path: Path) -> bytes:
    """Stored results lack this machine's paths, so drawing them again keeps a file that has them."""
    if details.local_study:
        return shareable_study(details.local_study, path.parent).encode()
    return path.read_bytes() if path.is_file() else details.study.encode()


def _typeset(statements: list[str]) -> "Typeset":
    from verify.report.pages.typesetting import typeset_all  # slow, so it is left to a worker

    return typeset_all(statements)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("verify.report.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(findings=findings, phrases=phrases, replay=_replay)
    environment.filters.update(svg=data_url, packed=_packed, raised=_raised, linked=_linked)
    return environment


def _packed(content: bytes) -> str:
    """The page's script unpacks it for a download."""
    return base64.b64encode(gzip.compress(content, mtime=0)).decode()


def _replay(name: str, study: str, command: str) -> str:
    """Return the command that runs a downloaded counterexample, with the model of the study's own command."""
    words = shlex.split(command)
    model = next((words[i + 1] for i, word in enumerate(words[:-1]) if word == "--model"), "FILE.py:FUNCTION")
    needs = ["--model", model] if "--model" in study.partition("\n")[0] else []
    return shlex.join(["rfbounds", f"{name}.toml", *needs, "--out", name])


def _linked(text: str, outline: Outline) -> Markup:
    """Return the text with a link on each id of a claim. An id that could be an ordinary word is left alone."""
    ids = {each.claim.id for each in outline.sections}

    def link(word: re.Match[str]) -> str:
        return f'<a href="#{quote(word[0])}">{word[0]}</a>' if word[0] in ids else word[0]

    return Markup(re.sub(r"\w+(?:[.-]\w+)+", link, str(_raised(text))))


def _raised(text: str) -> Markup:
    """Escape the text, and raise exponents written as ^(ζ−1)."""
    return Markup(re.sub(r"\^\(([ζ\d]*−[ζ\d/]+)\)", r"<sup>\1</sup>", str(escape(text))))
