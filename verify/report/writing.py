"""Write index.html and the figure files."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from joblib import delayed
from markupsafe import Markup, escape

from verify.report import findings, panels
from verify.results import folder
from verify.results.formats import read_results
from verify.results.records import RatioMap, StudyRecord
from verify.running.workers import pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Say = Callable[[str], None]
FEW_FIGURES = 8  # so many are drawn sooner than workers would start


def write_report(results: StudyRecord, out: Path, jobs: int = 1, say: Say = lambda text: None) -> Path:
    """Draw the results into a prepared folder, and return the page's path."""
    sections = list(panels.sections(results))
    drawn = {
        name: each for _, _, group in sections for panel in group for name, each in panel.drawings.items()
    }
    statements = list(dict.fromkeys(claim.statement for claim in results.claims if claim.statement))
    tasks = [delayed(rendered_figure)(each) for each in drawn.values()]
    typeset, *rendered = pool(jobs if len(tasks) > FEW_FIGURES else 1, "list")(
        [delayed(_typeset)(statements), *tasks]
    )
    files = {
        f"{name}.{suffix}": content
        for name, contents in zip(drawn, rendered, strict=True)
        for suffix, content in zip(("svg", "pdf"), contents, strict=True)
    }
    formulas = dict(zip(statements, typeset, strict=True))
    template = _environment().get_template("report.html")
    page = template.render(results=results, sections=sections, files=files, formulas=formulas)
    studies = {name: text.encode() for name, text in panels.counterexamples(results).items()}
    skipped = folder.replace_files(out / folder.FIGURES, files)
    for path in skipped + folder.replace_files(out / folder.COUNTEREXAMPLES, studies):
        say(f"warning: {path} was not written by rfbounds, so it is left as it is")
    folder.write_atomically(out / folder.INDEX, page)
    return out / folder.INDEX


def redraw(out: Path, jobs: int, say: Say) -> Path:
    path = out if out.is_file() else out / folder.RESULTS
    read_results(path)  # before anything is created there
    folder.prepare(path.parent, [folder.INDEX])
    with folder.locked(path.parent):
        return write_report(read_results(path), path.parent, jobs, say)


# These import where they run: it is slow, and the parent of the workers may not need it.
def drawn_figure(drawn: panels.Drawn) -> "Figure":
    from verify.report.figures import draw
    from verify.report.ratio_map import draw_map

    title, content = drawn
    return draw_map(title, content) if isinstance(content, RatioMap) else draw(title, content)


def rendered_figure(drawn: panels.Drawn) -> tuple[bytes, bytes]:
    from verify.report.figures import render

    return render(drawn_figure(drawn))


def _typeset(statements: list[str]) -> list[bytes | None]:
    from verify.report.formulas import typeset

    return [typeset(statement) for statement in statements]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("verify.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(findings=findings, words=panels)
    environment.filters.update(svg=svg_source, raised=_raised)
    return environment


def svg_source(svg: bytes) -> Markup:
    """Return an image's address, for an attribute in single quotes. This is a quarter smaller than base64."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' "=:;/,()<>'))


def _raised(text: str) -> Markup:
    """Escape the text, and raise exponents written as ^(ζ−1)."""
    return Markup(re.sub(r"\^\(([ζ\d]*−[ζ\d/]+)\)", r"<sup>\1</sup>", str(escape(text))))
