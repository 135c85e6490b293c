"""Read who is in which team. Canvas's gradebook does not say, but its export of groups does."""

from pathlib import Path

from ...autograd import InputError
from ...tables import TableFile
from .matching import Person, letters, plain_id

MAX_MB = 5
TEAM_TITLES = ("groupname", "group", "teamname", "team")
MEMBER_TITLES = ("canvasuserid", "id", "loginid", "email", "student", "fullname", "name")


def with_teams(people: list[Person], path: Path) -> tuple[list[Person], list[str]]:
    """Give each person the team that the table lists them in. Also return who was not found."""
    title, members = _members(path)
    keys = [{each.lms_id, *map(letters, each.names)} - {""} for each in people]
    if title == "canvasuserid":  # which could equal another student's SIS id
        keys = [{each.lms_id} for each in people]
    teams: dict[int, str] = {}
    unknown = []
    for member, team in members:
        key = letters(plain_id(member))
        if not (found := [i for i, own in enumerate(keys) if key in own]):
            unknown.append(member)
        elif len(found) > 1 or teams.setdefault(found[0], team) != team:
            raise InputError(f"{path}: {member!r} is in two teams, or is two students.")
    if not teams:
        raise InputError(f"nobody whom {path} puts in a team is in the gradebook.")
    return [each._replace(team=teams.get(i, "")) for i, each in enumerate(people)], unknown


def _members(path: Path) -> tuple[str, list[tuple[str, str]]]:
    """The title of the column that names the members, and each member with their team."""
    for _, header, rows in TableFile(path, MAX_MB).tables(skip_spaces=True):
        titles = list(map(letters, header))
        team, member = (
            next((titles.index(title) for title in choices if title in titles), None)
            for choices in (TEAM_TITLES, MEMBER_TITLES)
        )
        if team is not None and member is not None:
            pairs = [(row[member], row[team].strip()) for row in rows if row[team].strip()]
            return titles[member], pairs
    raise InputError(
        f"{path} needs a column called Team and one called Student or ID, or Canvas's "
        "group_name and canvas_user_id."
    )
