"""Find the rows of a gradebook that a submission's score belongs in."""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from ..submissions.reading import Submission


class Person(NamedTuple):
    """Who one row of a gradebook is."""

    row: int
    lms_id: str
    names: list[str]  # the full name first, then its other forms, logins and e-mail addresses
    team: str = ""


class Match(NamedTuple):
    """A submission's rows, or else why it has none."""

    rows: list[int]
    problem: str = ""


def match_rows(submissions: list[Submission], people: list[Person]) -> list[Match]:
    """Match by team, by the id together with the name, or else by name, login or e-mail."""
    by_id, by_name, by_team = defaultdict(list), defaultdict(list), defaultdict(list)
    for person in people:
        by_id[person.lms_id].append(person)
        by_team[letters(person.team)].append(person)
        for name in set(map(letters, person.names)):
            by_name[name].append(person)

    def match(submission: Submission) -> Match:
        name = submission.student.removesuffix(f" ({submission.lms_id})")
        key = letters(name) or None
        if len({member.team for member in by_team[key]}) == 1:
            return Match([member.row for member in by_team[key]])
        found = by_id[submission.lms_id] if submission.lms_id else by_name[key]
        if len(found) != 1:
            return Match([], "no single row is theirs")
        if submission.lms_id and not any(_agree(name, each) for each in found[0].names):
            return Match(
                [],
                f"the id {submission.lms_id} is that of {found[0].names[0]}. If this is a team's "
                "work, pass the list of teams as --teams",
            )
        return Match([found[0].row])

    matches = list(map(match, submissions))
    claims = Counter(row for each in matches for row in each.rows)
    contested = Match([], "another submission has the same row")
    return [contested if any(claims[row] > 1 for row in each.rows) else each for each in matches]


def letters(name: str) -> str:
    """A name without its case, spaces and punctuation, however its accents are stored."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in name if unicodedata.category(c)[0] in "LMN")


def plain_id(cell: str) -> str:
    """An id that a spreadsheet may have saved as 12.0."""
    return re.sub(r"(?<=\d)[.,]0$", "", cell.strip())


def _agree(in_file: str, in_sheet: str) -> bool:
    """Whether two names that have one id can be one person's, in any order or shortened."""
    ours, theirs = _words(in_file), _words(in_sheet)
    if not ours:
        return False
    if set(ours) <= set(theirs):
        return True
    if len(theirs) > 1 and all(w in (ours if len(w) < 3 else "".join(ours)) for w in theirs):
        return True
    if sorted("".join(ours)) == sorted("".join(theirs)):
        return True
    # Plain CSV spoils the letters that its code page lacks. The others must still agree.
    plain = [sorted(re.sub("[^a-z0-9]", "", letters(name))) for name in (in_file, in_sheet)]
    return plain[0] == plain[1] and (len(plain[0]) > 2 or "?" in in_sheet)


def _words(name: str) -> list[str]:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return list(filter(None, map(letters, re.split(r"[\s,_-]", unaccented))))
