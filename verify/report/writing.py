"""Write index.html and the figure files."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError
from joblib import delayed
from markupsafe import Markup, escape

from verify import folder
from verify.report import findings, panels
from verify.results import Record, read_results
from verify.workers import pool

Say = Callable[[str], None]


def write_report(results: Record, out: Path, jobs: int = 1, say: Say = lambda text: None) -> Path:
    """Draw the results into a prepared folder, and return the page's path."""
    taken: set[str] = set()
    sections = [
        (claim, checks, list(panels.panels(claim, checks, taken)))
        for claim, checks in findings.by_claim(results)
    ]
    drawn = [panel for _, _, group in sections for panel in group if panel.plots]
    statements = list(dict.fromkeys(claim["statement"] for claim in results["claims"] if claim["statement"]))
    tasks = [delayed(_render)(panel.title, panel.plots) for panel in drawn]
    outputs = pool(jobs if len(tasks) > 8 else 1, "list")([delayed(_typeset)(statements), *tasks])
    files = {
        f"{panel.name}.{suffix}": content
        for panel, contents in zip(drawn, outputs[1:], strict=True)
        for suffix, content in zip(("svg", "pdf"), contents, strict=True)
    }
    page = (
        _environment()
        .get_template("report.html")
        .render(
            results=results,
            sections=sections,
            files=files,
            formulas=dict(zip(statements, outputs[0], strict=True)),
        )
    )
    for path in folder.replace_figures(out, files):
        say(f"warning: {path} was not written by rfbounds, so it is left as it is")
    folder.write_atomically(out / folder.INDEX, page)
    return out / folder.INDEX


def redraw(out: Path, jobs: int, say: Say) -> Path:
    path = out if out.is_file() else out / folder.RESULTS
    read_results(path)  # before anything is created there
    folder.prepare(path.parent, [folder.INDEX])
    try:
        with folder.locked(path.parent):
            return write_report(read_results(path), path.parent, jobs, say)
    except (LookupError, TypeError, AttributeError, UndefinedError) as error:
        raise ValueError(f"{path} is damaged ({error!r}); run verify.rates again") from error


def _render(title: str, plots: list[tuple[str, Record]]) -> tuple[bytes, bytes]:
    from verify.report.figures import (
        render,
    )  # imported where it runs: it is slow, and a parent may not need it

    return render(title, plots)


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
