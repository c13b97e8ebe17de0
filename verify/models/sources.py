"""Find a user's model file, and read it with the user's own modules that it imports."""

import ast
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from rfbounds.errors import InputError
from verify.running.opened_files import INSTALLED

OURS = ("rfbounds", "verify")
SPARE_NAME = "rfbounds_model"  # for a file whose own name would hide another module


class Source(NamedTuple):
    module: str
    path: str
    text: bytes


class Program(NamedTuple):
    """The model's file and then what it imports, the folders that those are in, and the working folder."""

    sources: tuple[Source, ...]
    folders: tuple[str, ...]
    working_folder: str


def read_program(reference: str) -> Program:
    """`reference` is a file, or a module such as pkg.mod."""
    path = Path(reference).expanduser().resolve()
    if path.is_file():
        module, folders = _as_module(path)
    else:
        path, root = _find_module(reference)
        module, folders = reference, [root]
    found: dict[str, Source] = {}
    own = [folder for folder in folders if not str(folder).startswith(INSTALLED)]
    _collect(Source(module, str(path), path.read_bytes()), own, found)
    return Program(tuple(found.values()), tuple(map(str, own)), str(Path.cwd()))


def _as_module(path: Path) -> tuple[str, list[Path]]:
    """Return the file's name as a module, and where its imports are. Relative imports make it part of a package."""
    levels = [node.level for node in _nodes(path.read_bytes()) if isinstance(node, ast.ImportFrom)]
    root = next((each for each in path.parents if not (each / "__init__.py").is_file()), path.parents[-1])
    if not any(levels):
        return path.stem if _is_free(path) else SPARE_NAME, list(dict.fromkeys([path.parent, root]))
    root = min(root, path.parents[min(max(levels), len(path.parents) - 1)])
    parts = path.relative_to(root).with_suffix("").parts
    if parts[0] in OURS:
        raise InputError(f"the package {parts[0]} has the name of one of ours; rename its folder")
    return ".".join(parts).removesuffix(".__init__"), [root]


def _is_free(path: Path) -> bool:
    """Return whether the file can go by its own name, under which the model's own processes would import it."""
    if "." in path.stem or path.stem in (*OURS, *sys.stdlib_module_names, "__main__", "__init__"):
        return False
    return PathFinder.find_spec(path.stem, [each for each in sys.path if each.startswith(INSTALLED)]) is None


def _find_module(name: str) -> tuple[Path, Path]:
    """Return its file and the folder of its top package: in the working folder, or wherever Python finds it."""
    top = name.partition(".")[0]
    roots = [Path.cwd()]
    if top.isidentifier() and (spec := find_spec(top)):
        roots += [Path(each).parent for each in spec.submodule_search_locations or [spec.origin or "."]]
    for root in roots if top not in OURS else ():
        if all(part.isidentifier() for part in name.split(".")) and (path := _file_of(name, root)):
            return path, root
    raise InputError(f"there is no file or module {name}; check the path in --model")


def _file_of(module: str, folder: Path) -> Path | None:
    stem = folder.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _collect(source: Source, folders: Sequence[Path], found: dict[str, Source]) -> None:
    """Add a source, its packages, and those in the folders that it imports anywhere in its text."""
    found[source.module] = source
    for module in _imports(source):
        path = next(filter(None, (_file_of(module, folder) for folder in folders)), None)
        if path and module not in found and module.split(".")[0] not in OURS:
            _collect(Source(module, str(path), path.read_bytes()), folders, found)
    parent, inner = source.module, Path(source.path)
    inner = inner.parent if inner.stem == "__init__" else inner
    while folders and (parent := parent.rpartition(".")[0]):  # a folder with no __init__.py is a package too
        inner = inner.parent
        if not (inner / "__init__.py").is_file():
            found.setdefault(parent, Source(parent, str(inner / "__init__.py"), b""))


def _imports(source: Source) -> Iterator[str]:
    """Yield every name that may be a module, each package before what is in it."""
    package = source.module if Path(source.path).stem == "__init__" else source.module.rpartition(".")[0]
    names = [package] if package else []
    for node in _nodes(source.text):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else []):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    for parts in (name.split(".") for name in names):
        yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _nodes(text: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return []  # loading it reports this
