"""Keep the code in the files that each student handed in, and note what could not be read."""

import functools
import hashlib
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...autograd import InputError
from .folders import ARCHIVES, CODE_SUFFIXES, MAX_STUDENT_MB, Entry, list_archive, list_files
from .owners import Owner, find_owners

MAX_ARCHIVES = 20  # in one submission, side by side or one inside another
MAX_FILES = 500
MAX_CODE = 1_000_000  # characters in one submission, not counting a notebook's text and pictures

TOP_LEVEL_NAME = re.compile(r"^(?:def +|class +|(?=\w+ *=))(\w+)", re.MULTILINE)
WRITEFILE = re.compile(r"\s*%%(?:write)?file +(?:-a +)?[\"']?(?:\./)?([\w/-]+\.py)\b")


class Cell(NamedTuple):
    """A notebook's code cell, or the whole of a .py file."""

    label: str  # "layers.py" or "homework.ipynb, cell 3"
    text: str


@dataclass(frozen=True)
class Submission:
    """One student's code, by file, and what could not be read."""

    student: str
    files: dict[str, tuple[Cell, ...]]
    problems: tuple[str, ...] = ()
    lms_id: str | None = None  # Canvas's user id, or Moodle's participant number
    doubt: str = ""  # why `files` may not be all of the work, so that a lost mark must be held

    @functools.cached_property
    def digest(self) -> str:
        content = json.dumps([self.student, self.files, self.problems, *filter(None, [self.doubt])])
        return hashlib.sha256(content.encode()).hexdigest()


def read_class(
    source: Path, leave_out: tuple[Path, ...] = ()
) -> tuple[list[Submission], list[str]]:
    """Return the submissions in a folder or zip, and the names of files that are nobody's."""
    with list_files(source, leave_out) as entries:
        owners, strays = find_owners(entries, is_zip=not source.is_dir())
        submissions = [_with_latest_uploads(_read(each), each.uploads) for each in owners]
    if not submissions:
        raise InputError(f"{source} holds no submissions: no .py files, notebooks or folders.")
    return submissions, strays


def read_one(source: Path) -> Submission:
    """Read a file, a folder or a zip as one student's work."""
    with list_files(source) as entries:
        return _read(Owner(source.resolve().stem, None, entries))


def _read(owner: Owner) -> Submission:
    files: dict[str, tuple[Cell, ...]] = {}
    problems: list[str] = []
    others = []
    room, bytes_read = MAX_CODE, 0
    for entry in _with_archives_opened(owner.files, problems):
        path = "/".join(entry.parts)
        if not path.lower().endswith(CODE_SUFFIXES):
            others.append(path)
            continue
        if len(files) >= MAX_FILES or bytes_read > MAX_STUDENT_MB * 10**6:
            limit = f"{MAX_FILES} files of code or {MAX_STUDENT_MB} MB"
            problems.insert(
                0, f"{path} and the files after it were not read: the limit is {limit}."
            )
            break
        while path in files:  # two uploads of one name
            path = f"again/{path}"
        try:
            bytes_read += len(data := entry.read())
            cells = _cells(path, data)
            if (size := sum(len(cell.text) + 1 for cell in cells)) > room:
                raise InputError(f"a submission may hold {MAX_CODE:,} characters of code")
        except InputError as error:
            problems.append(f"{path} was not read: {error}.")
        else:
            room -= size
            files |= _by_file(path, cells)
    is_all_read = not problems and bool(files or not any(others))
    if not files and not problems:
        found = f", only {', '.join(others[:5])}" if any(others) else ""
        problems.append(f"There is no .py file or notebook{found}.")
    doubt = "" if is_all_read else "Some of the work could not be read."
    return Submission(owner.name, files, tuple(problems[:20]), owner.lms_id, doubt)


def _with_latest_uploads(submission: Submission, uploads: dict[str, int]) -> Submission:
    """Canvas calls a second upload `utils-1.py`. But a student may call part 1 `hw-1.py`, too."""
    files, problems, doubt = dict(submission.files), submission.problems, submission.doubt
    latest: dict[str, str] = {}
    for new in sorted(uploads.keys() & files.keys(), key=uploads.__getitem__):
        first_name = re.sub(r"-\d+(?=\.\w+$)", "", new)
        if old := latest.get(first_name):
            before, after = (
                {name for cell in files[path] for name in TOP_LEVEL_NAME.findall(cell.text)}
                for path in (old, new)
            )
            if before <= after:
                del files[old]
                problems += (f"{old} was passed over for the later upload {new}.",)
            elif before & after:
                doubt = doubt or f"It is not clear whether {new} replaces {old}."
        latest[first_name] = new
    return replace(submission, files=files, problems=problems, doubt=doubt)


def _by_file(path: str, cells: tuple[Cell, ...]) -> dict[str, tuple[Cell, ...]]:
    """A notebook's `%%writefile` cells are files of their own, which its other cells import."""
    found: dict[str, list[Cell]] = {path: []}
    for cell in cells:
        written = WRITEFILE.match(cell.text)
        found.setdefault(f"{path}/{written[1]}" if written else path, []).append(cell)
    return {name: tuple(cells) for name, cells in found.items()}


def _with_archives_opened(entries: list[Entry], problems: list[str]) -> Iterator[Entry]:
    waiting, opened = entries[::-1], 0
    while waiting:
        entry = waiting.pop()
        if not entry.parts[-1].lower().endswith(ARCHIVES):
            yield entry
            continue
        try:
            if (opened := opened + 1) > MAX_ARCHIVES:
                raise InputError(f"a submission may hold {MAX_ARCHIVES} archives")
            inside = list_archive(entry)
        except InputError as error:
            problems.append(f"{entry.parts[-1]} was not read: {str(error).rstrip('.')}.")
        else:
            waiting += [replace(file, parts=entry.parts + file.parts) for file in inside[::-1]]


def _cells(path: str, data: bytes) -> tuple[Cell, ...]:
    if path.lower().endswith(".py"):
        cells = [Cell(path, data.decode("utf-8-sig", errors="replace"))]
        if "\0" in cells[0].text:
            raise InputError("it is not UTF-8 text. Save it as UTF-8")
    else:
        try:
            cells = [
                # Jupyter runs a cell that is indented as a whole.
                Cell(f"{path}, cell {number}", textwrap.dedent("".join(cell["source"])))
                for number, cell in enumerate(json.loads(data)["cells"], start=1)
                if cell["cell_type"] == "code"
            ]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError("it is not a whole notebook. Save it again from Jupyter") from None
    return tuple(Cell(label, re.sub(r"\r\n?", "\n", text)) for label, text in cells if text)
