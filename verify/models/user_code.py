"""A user's function in a file, as named by `--model sim.py:simulate`.

The file is read once, with the modules beside it that it imports. That text is what every worker runs and
what the cells' key covers, so neither an edit during the run nor a missing shared disk can part the two.
"""

import ast
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.resources import files
from importlib.util import resolve_name, spec_from_loader
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from rfbounds.errors import InputError
from rfbounds.model.validation import suggestion
from verify.running.cells import ModelError

MAIN = "rfbounds_model"  # the file's name as a module, which cannot hide one of ours
_OURS = (str(files(package)) for package in ("rfbounds", "verify"))
INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), *_OURS)


class Source(NamedTuple):
    module: str
    path: str
    text: bytes


@dataclass(frozen=True)
class FileFunction:
    name: str
    sources: tuple[Source, ...]

    @classmethod
    def read(cls, reference: str) -> "FileFunction":
        file, _, name = reference.rpartition(":")
        if not file or not name.isidentifier():
            raise InputError(f"--model takes a file and a function, as in sim.py:simulate, got {reference!r}")
        path = Path(file).resolve()
        if not path.is_file():
            raise InputError(f"there is no file {file}; check the path in --model")
        found: dict[str, Source] = {}
        _collect(Source(MAIN, str(path), path.read_bytes()), path.parent, found)
        return cls(name, tuple(found.values()))

    def __str__(self) -> str:
        return f"{Path(self.sources[0].path).name}:{self.name}"

    @cached_property
    def digest(self) -> str:
        """Also of the modules that loading it brought in from elsewhere, unless they are installed."""
        before = set(sys.modules)
        self.load()
        loaded = (
            getattr(sys.modules[name], "__file__", None) for name in sorted(sys.modules.keys() - before)
        )
        own = {source.path for source in self.sources}
        others = [
            Path(file) for file in loaded if file and file not in own and not file.startswith(INSTALLED)
        ]
        texts = [source.module.encode() + b":" + source.text for source in self.sources]
        return joblib.hash([self.name, *texts, *(path.read_bytes() for path in others if path.is_file())])

    def load(self) -> Callable[..., Any]:
        path = self.sources[0].path
        with self.reporting(f"loading {path}"):
            members = vars(_imported(self.sources))
        if not callable(members.get(self.name)):
            functions = [name for name, member in members.items() if callable(member)]
            raise ModelError(f"{path} has no function {self.name!r}{suggestion(self.name, functions)}")
        return members[self.name]

    @contextmanager
    def reporting(self, doing: str) -> Iterator[None]:
        """Turn an error in the user's code into a message, with the traceback from that code on."""
        try:
            yield
        except ModelError:
            raise
        except (Exception, SystemExit) as error:
            paths = {source.path for source in self.sources}
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename not in paths:
                frames = frames.tb_next
            report = ModelError(f"{doing} raised {type(error).__name__}: {error}")
            report.add_note("".join(traceback.format_exception(type(error), error, frames)).rstrip())
            raise report from None


@contextmanager
def noting(where: str) -> Iterator[None]:
    """From Python, a function's own error is raised as it is, with a note of the setting."""
    try:
        yield
    except Exception as error:
        error.add_note(f"Raised by {where}")
        raise


def _collect(source: Source, folder: Path, found: dict[str, Source]) -> None:
    """Add a source, and those in the folder that it imports anywhere in its text."""
    found[source.module] = source
    for module in _imports(source):
        stem = folder.joinpath(*module.split("."))
        path = next(
            (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None
        )
        if path and module not in found and module.split(".")[0] not in ("rfbounds", "verify"):
            _collect(Source(module, str(path), path.read_bytes()), folder, found)
            parts = module.split(".")
            for depth in range(1, len(parts)):  # a folder with no __init__.py is a package too
                package = ".".join(parts[:depth])
                found.setdefault(
                    package, Source(package, str(folder.joinpath(*parts[:depth], "__init__.py")), b"")
                )


def _imports(source: Source) -> Iterator[str]:
    """Every name that may be a module, each package before what is in it."""
    package = source.module if Path(source.path).stem == "__init__" else source.module.rpartition(".")[0]
    try:
        nodes = list(ast.walk(ast.parse(source.text)))
    except (SyntaxError, ValueError):
        return  # loading it reports this
    for node in nodes:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else []):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # typeshed's two source_to_code differ
    """Imports modules from their text as it was read."""

    def __init__(self, sources: tuple[Source, ...]) -> None:
        self.sources = {source.module: source for source in sources}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self.sources else None

    def get_filename(self, name: str) -> str:
        return self.sources[name].path

    def get_data(self, path: str) -> bytes:
        return next(source.text for source in self.sources.values() if source.path == path)


@lru_cache(maxsize=1)
def _imported(sources: tuple[Source, ...]) -> Any:
    """Run the file once in this process, in place of any that was run before."""
    for name, module in list(sys.modules.items()):
        if isinstance(getattr(module, "__dict__", {}).get("__loader__"), _Importer):
            del sys.modules[name]
    sys.meta_path[:] = [_Importer(sources), *(f for f in sys.meta_path if not isinstance(f, _Importer))]
    return import_module(MAIN)
