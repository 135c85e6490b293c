"""Bring the results folder up to date: no stale file stays, and no edit of a teacher's is lost."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...autograd import ChalkgradError
from ...files import write_atomically
from .journal import Journal

EARLIER = "earlier"  # the folder for the edited files that a run has replaced


def update_folder(out: Path, files: dict[str, bytes], journal: Journal) -> list[str]:
    """Make `files` all that we have in `out`, and return notices.

    The journal has a digest of every file that we ever wrote, so any other content is an edit.
    """
    last_written: dict[str, str] = journal.records.get("files", {})
    ours = {name for key, name in journal.records.items() if key.startswith("wrote ")}
    ours |= last_written.keys()
    present = [*out.glob("*"), *out.glob("feedback/*")]
    found = {path.relative_to(out).as_posix(): path for path in present if path.is_file()}
    # The first format kept no record of its pages, so we cannot tell which of those were edited.
    unrecorded = set()
    if ours and "files" not in journal.records:
        unrecorded = {name for name in found if name.endswith(".html")} - ours
        unrecorded = {name for name in unrecorded if "/" in name or name in files}
    keys = {name: _key(content) for name, content in files.items()}
    journal.add_all({key: name for name, key in keys.items() if key not in journal.records})

    notices, waiting, unsure = [], dict(files), 0
    try:
        for name in sorted(found.keys() & (ours | unrecorded | files.keys())):
            path, key = found[name], _key(found[name].read_bytes())
            is_edited = key not in journal.records
            is_same_page = "/" in name and name in files and last_written.get(name) == keys[name]
            # A comment on a student's page stays there for as long as their marks do.
            if key == keys.get(name) or (is_edited and is_same_page):
                del waiting[name]
            elif is_edited:
                copy = _set_aside(path, out / EARLIER, key)
                unsure += name in unrecorded
                if name not in unrecorded:
                    notices.append(
                        f"{name} had been edited. That version is kept as {EARLIER}/{copy.name}. "
                        "To change a score for good, add it to overrides.csv."
                    )
            elif name not in files:
                path.unlink()
                if path.suffix == ".csv":
                    notices.append(f"{name} was removed. Pass --sheet to have it filled in anew.")
        with ThreadPoolExecutor() as threads:  # each file waits for the disk
            list(threads.map(write_atomically, [out / name for name in waiting], waiting.values()))
    except PermissionError as error:
        raise ChalkgradError(
            f"cannot replace {error.filename2 or error.filename}. If it is open in Excel or "
            "another program, close the file and run this again: the marks are saved."
        ) from error
    if keys != last_written:
        journal.add("files", keys)
    if unsure:
        notices.append(f"{unsure} earlier page(s) are kept in {EARLIER}/, in case you edited them.")
    return notices


def _key(content: bytes) -> str:
    return f"wrote {hashlib.sha256(content).hexdigest()}"


def _set_aside(path: Path, folder: Path, key: str) -> Path:
    folder.mkdir(exist_ok=True)
    copy = write_atomically(
        folder / f"{path.stem}-edited-{key[-8:]}{path.suffix}", path.read_bytes()
    )
    path.unlink()
    return copy
