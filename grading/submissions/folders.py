"""List the files of a folder or an archive in one way. Nothing is unpacked to the disk."""

import contextlib
import functools
import io
import os
import tarfile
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
CODE_SUFFIXES = (".py", ".ipynb")
TARS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
ARCHIVES = (".zip", *TARS, ".rar", ".7z")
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


def list_archive(entry: Entry) -> list[Entry]:
    """The files in an archive that a student handed in."""
    name = entry.parts[-1].lower()
    if name.endswith(".zip"):
        return _list_zip(io.BytesIO(entry.read()), "the zip", MAX_STUDENT_MB)
    if name.endswith(TARS):
        return _list_tar(io.BytesIO(entry.read()))
    raise InputError("only zip and tar archives can be opened")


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
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(str(error.strerror)) from None


def _refuse_large(size: int) -> None:
    if size > MAX_FILE_MB * 10**6:
        raise InputError(f"it is larger than {MAX_FILE_MB} MB")


def _list_zip(file: io.BufferedIOBase, name: str, max_mb: int) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is not a zip ({error}).") from None
    members = archive.infolist()
    _refuse_large_archive(name, len(members), sum(each.file_size for each in members), max_mb)
    entries = []
    for member in members:
        parts = _member_parts(_name_of(member), name)
        if parts and not member.filename.endswith(("/", "\\")):
            entries.append(Entry(parts, functools.partial(_read_member, archive, member)))
    return sorted(entries, key=lambda entry: entry.parts)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Finder and Info-ZIP write UTF-8 without saying so, and Python then takes it for CP437."""
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _list_tar(file: io.BytesIO) -> list[Entry]:
    """A tar has no index, so it is read as it is listed."""
    entries, size = [], 0
    try:
        with tarfile.open(fileobj=file, encoding="utf-8", errors="replace") as archive:
            for count, member in enumerate(archive):
                size += member.size
                _refuse_large_archive("the archive", count, size, MAX_STUDENT_MB)
                parts = _member_parts(member.name, "the archive")
                if parts and member.isfile() and (content := archive.extractfile(member)):
                    entries.append(Entry(parts, functools.partial(bytes, content.read())))
    except InputError:
        raise
    except Exception:  # each kind of compression has errors of its own
        raise InputError("it is damaged") from None
    return sorted(entries, key=lambda entry: entry.parts)


def _refuse_large_archive(name: str, count: int, size: int, max_mb: int) -> None:
    if count > MAX_ZIP_FILES or size > max_mb * 10**6:
        raise InputError(
            f"{name} is refused: it holds more than {max_mb:,} MB or {MAX_ZIP_FILES:,} files. "
            "If you trust it, unpack it and use the folder."
        )


def _member_parts(member: str, archive: str) -> tuple[str, ...]:
    """The path of a file in an archive, or nothing if the file is clutter."""
    path = PureWindowsPath(member)  # which splits at either kind of slash
    if path.root or path.drive or ".." in path.parts:
        raise InputError(f"{archive} is refused: the path {member!r} climbs out of it.")
    return () if any(map(_is_clutter, path.parts)) else path.parts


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
