"""List the files of a folder or a zip in one way. A zip is read in place, never unpacked."""

import contextlib
import functools
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ...autograd import InputError

MAX_FILE_MB = 50
MAX_ZIP_MB = 1000  # unpacked
MAX_STUDENT_MB = 200
MAX_ZIP_FILES = 100_000
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Entry:
    """A file that has not been read yet. `read` raises InputError if it cannot be."""

    parts: tuple[str, ...]
    read: Callable[[], bytes]


@contextlib.contextmanager
def list_files(source: Path, leave_out: tuple[Path, ...] = ()) -> Iterator[list[Entry]]:
    """The files in a folder or a zip, or the one file that `source` is."""
    if source.is_dir():
        yield list(_walk(source.resolve(), {path.resolve() for path in leave_out}))
    elif not source.is_file():
        raise InputError(f"there is no file or folder called {source}.")
    elif source.suffix.lower() == ".zip":
        with source.open("rb") as file:
            yield _list_zip(file, source.name, MAX_ZIP_MB)
    else:
        yield [Entry((source.name,), functools.partial(_read_file, source.resolve()))]


def list_student_zip(entry: Entry) -> list[Entry]:
    """The files in a zip that a student handed in."""
    return _list_zip(io.BytesIO(entry.read()), "the zip", MAX_STUDENT_MB)


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER


def _walk(root: Path, leave_out: set[Path]) -> Iterator[Entry]:
    def fail(error: OSError) -> None:
        raise error  # os.walk would pass over a folder that it cannot read, and its student

    for folder, folders, files in os.walk(root, onerror=fail):
        if not folders and not files and Path(folder) != root:  # a student who handed in nothing
            yield Entry((*_parts(Path(folder), root), ""), bytes)
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for names in (folders, files, links):
            names[:] = sorted(
                name
                for name in names
                if not _is_clutter(name) and Path(folder, name) not in leave_out
            )
        for path in (Path(folder, name) for name in files + links):
            yield Entry(_parts(path, root), functools.partial(_read_file, path))


def _parts(path: Path, root: Path) -> tuple[str, ...]:
    """The names that lead from `root` to `path`, as text even if they are not UTF-8."""
    parts = path.relative_to(root).parts
    return tuple(os.fsencode(part).decode(errors="replace") for part in parts)


def _read_file(path: Path) -> bytes:
    if path.is_symlink() or not path.is_file():
        raise InputError("it is a link or a special file, which could lead to another's work")
    _refuse_large(path.stat().st_size)
    return path.read_bytes()


def _refuse_large(size: int) -> None:
    if size > MAX_FILE_MB * 10**6:
        raise InputError(f"it is larger than {MAX_FILE_MB} MB")


def _list_zip(file: io.BufferedIOBase, name: str, max_mb: int) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is not a zip ({error}).") from None
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES or sum(each.file_size for each in members) > max_mb * 10**6:
        raise InputError(
            f"{name} is refused: it holds more than {max_mb:,} MB or {MAX_ZIP_FILES:,} files. "
            "If you trust it, unpack it and use the folder."
        )
    entries = []
    for member in members:
        path = PureWindowsPath(member.filename)  # which splits at either kind of slash
        if path.root or path.drive or ".." in path.parts:
            raise InputError(f"{name} is refused: the path {member.filename!r} climbs out of it.")
        is_file = path.parts and not member.filename.endswith(("/", "\\"))
        if is_file and not any(map(_is_clutter, path.parts)):
            entries.append(Entry(path.parts, functools.partial(_read_member, archive, member)))
    return sorted(entries, key=lambda entry: entry.parts)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    _refuse_large(member.file_size)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python puts no bound on what the other methods unpack to.
        raise InputError("it is compressed by a method other than the usual Deflate")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise InputError("it is damaged or needs a password") from None
