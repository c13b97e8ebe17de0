"""A user's function in a file, as named by `--model sim.py:simulate`.

The file is read once, with the modules beside it that it imports. That text is what every worker runs and
what the cells' key covers, so neither an edit during the run nor a missing shared disk can part the two.
"""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import joblib

from rfbounds.errors import InputError
from rfbounds.model.validation import suggestion
from verify.models.sources import Program, read_program
from verify.running.cells import ModelError, NumericalError
from verify.running.execute import is_out_of_memory, numerical_fault
from verify.running.global_state import generators_restored
from verify.running.opened_files import INSTALLED


@dataclass(frozen=True)
class FileFunction:
    name: str
    program: Program

    @classmethod
    def read(cls, reference: str) -> "FileFunction":
        file, _, name = reference.rpartition(":")
        if not file or not name.isidentifier():
            raise InputError(f"--model takes a file and a function, as in sim.py:simulate, got {reference!r}")
        return cls(name, read_program(file))

    def __str__(self) -> str:
        return f"{Path(self.program.sources[0].path).name}:{self.name}"

    @cached_property
    def digest(self) -> str:
        """Also of the modules that loading it brought in from elsewhere, unless they are installed."""
        before = set(sys.modules)
        self.load()
        loaded = (
            getattr(sys.modules[name], "__file__", None) for name in sorted(sys.modules.keys() - before)
        )
        own = {source.path for source in self.program.sources}
        others = [
            Path(file) for file in loaded if file and file not in own and not file.startswith(INSTALLED)
        ]
        texts = [source.module.encode() + b":" + source.text for source in self.program.sources]
        return joblib.hash([self.name, *texts, *(path.read_bytes() for path in others if path.is_file())])

    def load(self) -> Callable[..., Any]:
        members = vars(self._loaded.module)
        if not callable(members.get(self.name)):
            functions = [name for name, member in members.items() if callable(member)]
            path = self.program.sources[0].path
            raise ModelError(f"{path} has no function {self.name!r}{suggestion(self.name, functions)}")
        return members[self.name]

    @contextmanager
    def running(self, doing: str) -> Iterator[None]:
        """Work in the folder that importing the file ended in, and report any error."""
        with working_in(self._loaded.working_folder), self._reporting(doing):
            yield

    @property
    def _loaded(self) -> "_Loaded":
        with self._reporting(f"loading {self.program.sources[0].path}"):
            return _imported(self.program)

    @contextmanager
    def _reporting(self, doing: str) -> Iterator[None]:
        """Turn an error in the user's code into a message, with the traceback from that code on."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, ModelError) or is_out_of_memory(error):
                raise
            paths = {source.path for source in self.program.sources}
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename not in paths:
                frames = frames.tb_next
            kind = NumericalError if numerical_fault(error) else ModelError
            report = kind(f"{doing} raised {type(error).__name__}: {error}")
            report.add_note("".join(traceback.format_exception(type(error), error, frames)).rstrip())
            raise report from None


@contextmanager
def working_in(folder: str) -> Iterator[None]:
    """Go to the folder and come back, wherever the user's code went meanwhile."""
    ours = os.getcwd()
    with suppress(OSError):  # a cluster's worker need not have it
        os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(ours)


@contextmanager
def noting(where: str, folder: str) -> Iterator[None]:
    """From Python, a function's own error is raised as it is, with a note of the setting.

    Its own InputError becomes a ModelError, since any other would say that the setting lies outside the region.
    """
    try:
        with working_in(folder):
            yield
    except Exception as error:
        own = ModelError(str(error)) if isinstance(error, InputError) else error
        own.add_note(f"Raised by {where}")
        raise own.with_traceback(error.__traceback__) from error.__cause__


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # typeshed's two source_to_code differ
    """Imports modules from their text as it was read."""

    def __init__(self, program: Program) -> None:
        self._sources = {source.module: source for source in program.sources}
        self._folders = [folder for folder in program.folders if folder not in sys.path]

    def install(self) -> None:
        """The folders are for what is imported by a computed name, and for processes that the model starts."""
        sys.meta_path.insert(0, self)
        sys.path += self._folders

    def uninstall(self) -> None:
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__loader__") is self:
                del sys.modules[name]
        sys.meta_path.remove(self)
        sys.path[:] = [folder for folder in sys.path if folder not in self._folders]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self._sources else None

    def get_filename(self, name: str) -> str:
        return self._sources[name].path

    def get_data(self, path: str) -> bytes:
        """pkgutil reads a package's data files through here too."""
        known = (source.text for source in self._sources.values() if source.path == path)
        return Path(path).read_bytes() if (text := next(known, None)) is None else text


class _Loaded(NamedTuple):
    module: ModuleType
    working_folder: str


@lru_cache(maxsize=1)
def _imported(program: Program) -> _Loaded:
    """Run the file once in this process, in place of any that was run before."""
    for finder in list(sys.meta_path):
        if isinstance(finder, _Importer):
            finder.uninstall()
    _Importer(program).install()
    with working_in(program.working_folder), generators_restored():
        return _Loaded(import_module(program.sources[0].module), os.getcwd())
