"""Read who is in which team. Canvas's gradebook does not say, but its export of groups does."""

from pathlib import Path

from ...autograd import InputError
from ...tables import TableFile
from .matching import Person, letters

MAX_MB = 5
TEAM_TITLES = ("groupname", "group", "teamname", "team")
MEMBER_TITLES = ("canvasuserid", "id", "loginid", "email", "student", "fullname", "name")


def with_teams(people: list[Person], path: Path) -> list[Person]:
    """Give each person the team that the table at `path` lists them in."""
    members = _members(path)
    known = [{each.lms_id, *map(letters, each.names)} - {""} for each in people]
    teams: dict[int, str] = {}
    for member, team in members:
        found = [i for i, keys in enumerate(known) if letters(member) in keys]
        if len(found) > 1 or any(teams.setdefault(i, team) != team for i in found):
            raise InputError(f"{path}: {member!r} is in two teams, or is two students.")
    if not teams:
        raise InputError(f"nobody whom {path} puts in a team is in the gradebook.")
    return [each._replace(team=teams.get(i, "")) for i, each in enumerate(people)]


def _members(path: Path) -> list[tuple[str, str]]:
    for _, header, rows in TableFile(path, MAX_MB).tables(skip_spaces=True):
        titles = list(map(letters, header))
        team, member = (
            next((titles.index(title) for title in choices if title in titles), None)
            for choices in (TEAM_TITLES, MEMBER_TITLES)
        )
        if team is not None and member is not None:
            return [(row[member], row[team].strip()) for row in rows if row[team].strip()]
    raise InputError(
        f"{path} needs a column called Team and one called Student or ID, or Canvas's "
        "group_name and canvas_user_id."
    )
