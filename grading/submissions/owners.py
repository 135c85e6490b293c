"""Work out whose each file of a class is, from the names that people, Canvas and Moodle give."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ...autograd import InputError
from .folders import ARCHIVES, CODE_SUFFIXES, Entry, list_archive

# The number is the participant's, or the team's. Those who are in no team have none.
MOODLE = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL
)
CANVAS = re.compile(
    r"(?:(?:LATE_)?(?P<anonymous>anon_[0-9A-Za-z]{5})|(?P<name>\S*?)(?:_LATE|_late)?_(?P<id>\d+))"
    r"_(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)


@dataclass
class Owner:
    """A student or a team, and their files, with paths that start inside their own work."""

    name: str
    lms_id: str | None
    files: list[Entry] = field(default_factory=list)
    uploads: dict[str, int] = field(default_factory=dict)  # Canvas numbers files as they arrive


def find_owners(entries: list[Entry], is_zip: bool) -> tuple[list[Owner], list[str]]:
    """Return the owners by name, and the names of files that are nobody's."""
    entries = list(_with_downloads_opened(_unwrapped(entries, is_zip)))
    from_canvas = _canvas_names([entry.parts[0] for entry in entries if len(entry.parts) == 1])
    owners: dict[tuple[str, str], Owner] = {}
    strays = []
    for entry in entries:
        first, path, uploads = entry.parts[0], entry.parts[1:], {}
        if match := MOODLE.fullmatch(first):
            name, lms_id, path = match["name"], match["id"], path or (match["file"],)
        elif path:
            name, lms_id = first, None
        elif match := from_canvas.get(first):
            name, lms_id = match["anonymous"] or match["name"] or match["id"], match["id"]
            path = (match["file"] or first,)
            uploads = {path[0]: int(match["upload"] or 0)}
        elif first.lower().endswith(CODE_SUFFIXES + ARCHIVES):
            # "ada (1).py" and "ada.tar.gz" are Ada's.
            name = re.sub(r"(?<=\S)( ?\(\d\)|\.tar)$", "", PurePosixPath(first).stem)
            lms_id, path = None, (first,)
        else:
            strays.append(first)
            continue
        name = unicodedata.normalize("NFC", name)
        owner = owners.setdefault((name.casefold(), lms_id or ""), Owner(name, lms_id))
        owner.files.append(replace(entry, parts=path))
        owner.uploads |= uploads
    namesakes = Counter(name for name, _ in owners)
    for (name, lms_id), owner in owners.items():
        if namesakes[name] > 1 and lms_id:
            owner.name += f" ({lms_id})"
    return [owners[key] for key in sorted(owners)], strays


def _canvas_names(names: list[str]) -> dict[str, re.Match[str]]:
    """Canvas gives each file its own number, so `cs231_2027_1_ada` and `..._1_bob` are not its."""
    matches = [match for name in set(names) if (match := CANVAS.fullmatch(name))]
    uses = Counter(match.group("id", "upload") for match in matches)
    return {
        match.string: match
        for match in matches
        if not match["upload"] or uses[match.group("id", "upload")] == 1
    }


def _inside(entries: list[Entry]) -> list[Entry]:
    return [replace(entry, parts=entry.parts[1:]) for entry in entries if entry.parts[1:]]


def _unwrapped(entries: list[Entry], is_zip: bool) -> list[Entry]:
    """Look inside the one folder that zipping or unzipping wraps a class in."""
    if len({entry.parts[0] for entry in entries}) != 1 or MOODLE.fullmatch(entries[0].parts[0]):
        return entries
    names = {entry.parts[0] for entry in _inside(entries)}
    is_class = any(map(CANVAS.fullmatch, names)) or (is_zip and len(names) > 1)
    return _inside(entries) if is_class else entries


def _with_downloads_opened(entries: list[Entry]) -> Iterator[Entry]:
    """A download from Canvas or Moodle is no student, though it lies in the class's folder."""
    by_name = defaultdict(list)
    for entry in entries:
        by_name[entry.parts[0]].append(entry)
    for name, files in by_name.items():
        if MOODLE.fullmatch(name) or CANVAS.fullmatch(name):
            yield from files
            continue
        try:
            is_zip = name.lower().endswith(".zip") and len(files[0].parts) == 1
            inside = _unwrapped(list_archive(files[0]), True) if is_zip else _inside(files)
        except InputError:
            inside = []  # reported as that student's problem
        names = [entry.parts[0] for entry in inside]
        from_canvas = _canvas_names(names)
        students = {match.group("name", "anonymous") for match in from_canvas.values()}
        is_canvas = len(students) > 1 and len(from_canvas) == len(names)
        yield from inside if is_canvas or any(map(MOODLE.fullmatch, names)) else files
