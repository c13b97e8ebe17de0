"""The output folder. A report is replaced whole or not at all, and nothing that was there is lost."""

import contextlib
import os
import re
import shlex
import tempfile
import unicodedata
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import count
from pathlib import Path

from filelock import FileLock

from rfbounds.errors import InputError
from verify.results.ledger import FIGURES, INDEX, LEDGER, MEASUREMENTS, RESULTS, Ledger

Say = Callable[[str], None]
CELLS, EARLIER = ".cells", "earlier"
STORED = (RESULTS, MEASUREMENTS)  # everything else can be drawn again from these
LOCK_SECONDS = 10


def slug(text: str) -> str:
    """Return what is safe of a text as a file name, which may be nothing."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", plain)[:60].strip("-")


def rerun_option(claim: str) -> str:
    """The option that gives one claim's rerun a folder of its own."""
    return f"--out=reports/rerun-{slug(claim) or 'claim'}"


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, so that a reader sees the old one or the new one and never half of either.

    A file that need not survive a power cut is written faster without `durable`.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def prepare(folder: Path, names: Collection[str] = (INDEX, *STORED), inputs: Collection[Path] = ()) -> None:
    """Make the folder, and refuse it now if the files could not be written later."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for place in (folder, folder / FIGURES, folder / CELLS):
            place.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
        with _locked(folder):
            _refuse_to_replace(Ledger(folder), folder, names, inputs)
    except OSError as error:
        cause = f"{error.filename} is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to {folder}: {cause}; choose another --out") from None


def publish(folder: Path, files: Mapping[str, bytes], say: Say, inputs: Collection[Path] = ()) -> None:
    """Put a report's files in place of the last one's. All are on the disk before the first is replaced."""
    with _locked(folder), tempfile.TemporaryDirectory(prefix=".new-", dir=folder) as scratch:
        ledger = Ledger(folder)
        _refuse_to_replace(ledger, folder, {INDEX, *STORED} & files.keys(), inputs)
        skipped = [name for name in files if ledger.is_foreign(name) or _is_among(folder / name, inputs)]
        for name in skipped:
            say(f"warning: {folder / name} is your file, so it is left as it is")
        files = {name: content for name, content in files.items() if name not in skipped}
        kept = [name for name in ledger.names if name in STORED and name not in files]
        staged = {name: Path(scratch, str(i)) for i, name in enumerate([*files, LEDGER])}
        for name, content in {**files, LEDGER: ledger.text(files, kept)}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_atomically(staged[name], content, durable=name in (*STORED, LEDGER))
        _set_aside(ledger, folder, files, Path(scratch), say)
        write_atomically(folder / LEDGER, ledger.text(files, ledger.names))
        stuck = [name for name in files if not _replaced(staged[name], folder / name, say)]
        for name in set(ledger.names) - {*files, *kept}:
            if ledger.owns(name) and not _is_among(folder / name, inputs):
                with contextlib.suppress(PermissionError):
                    (folder / name).unlink()
        if not stuck:  # or else the old file is still there, and still ours
            staged[LEDGER].replace(folder / LEDGER)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps two runs from mixing their files. Where the file system has no locks, the run goes on without."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # a timeout is an OSError
            stack.enter_context(FileLock(folder / CELLS / "lock", timeout=LOCK_SECONDS))
        yield


def _refuse_to_replace(
    ledger: Ledger, folder: Path, names: Collection[str], inputs: Collection[Path]
) -> None:
    for name in names:
        if _is_among(folder / name, inputs):
            raise InputError(
                f"{folder / name} is this run's input, and would be replaced; choose another --out"
            )
        if ledger.is_foreign(name):
            raise InputError(
                f"{folder / name} was not written by rfbounds, or was edited since; move it or choose another --out"
            )


def _is_among(path: Path, inputs: Collection[Path]) -> bool:
    return path.exists() and any(each.exists() and path.samefile(each) for each in inputs)


def _set_aside(ledger: Ledger, folder: Path, files: Mapping[str, bytes], scratch: Path, say: Say) -> None:
    """Copy results that are about to change into a numbered folder, where they can be drawn again."""
    present = {name: (folder / name).read_bytes() for name in STORED if name in files and ledger.owns(name)}
    if all(content == files[name] for name, content in present.items()):
        return
    (copy := scratch / EARLIER).mkdir()
    for name, content in present.items():
        write_atomically(copy / name, content)
    (folder / EARLIER).mkdir(exist_ok=True)
    place = next(path for path in (folder / EARLIER / str(k) for k in count(1)) if not os.path.lexists(path))
    copy.rename(place)
    command = f"python -m verify.report {shlex.quote(as_argument(place))}"
    say(f"The earlier results are set aside in {place}. To draw them again: {command}")


def as_argument(path: Path) -> str:
    """A path that a command line cannot take for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _replaced(new: Path, path: Path, say: Say) -> bool:
    """Windows refuses to replace a file that a spreadsheet has open. The new one then gets another name."""
    try:
        new.replace(path)
    except PermissionError:
        spare = next(
            each for k in count(2) if not os.path.lexists(each := path.with_stem(f"{path.stem}-{k}"))
        )
        new.replace(spare)
        say(f"warning: {path} is in use and still has the earlier content; the new one is {spare}")
        return False
    return True
