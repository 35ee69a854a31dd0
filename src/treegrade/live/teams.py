"""Teams for a challenge. They are made of people, so every member gets the marks of the team's best attempt."""

from dataclasses import replace

from treegrade.live import codes
from treegrade.live.attendance import tidy_name
from treegrade.live.errors import NotAccepted
from treegrade.live.journal import Journal
from treegrade.live.records import Team
from treegrade.lms.people import squashed
from treegrade.lms.roster import Roster

MAX_MEMBERS = 8


def team_key(name: str) -> str:
    """The key for a team. It has a slash, so it cannot be any student's id."""
    return f"team/{squashed(name)}"


def take_from_roster(journal: Journal, roster: Roster) -> None:
    """Make the roster's teams. Those that exist stay as the class has left them."""
    listed = {
        team_key(people[0].team): Team(people[0].team, [each.id for each in people if not journal.team_of(each.id)])
        for people in roster.teams().values()
    }
    journal.change(teams={key: team for key, team in listed.items() if team.members} | journal.controls.teams)


def create(journal: Journal, student: str, typed: str) -> None:
    name = tidy_name(typed)
    with journal.lock:
        if journal.team_of(student) == (key := team_key(name)):
            return
        if key in journal.controls.teams:
            raise NotAccepted(
                f'There is a team called "{name}". Ask it for its team code, or choose another name.', 409
            )
        _add(journal, key, Team(name, []), student)


def join(journal: Journal, student: str, code: str) -> None:
    """Add a student to a team. They need the team's code, or anyone could join the leaders and share their marks."""
    with journal.lock:
        key = next((key for key, team in journal.controls.teams.items() if codes.matches(code, team.code)), None)
        if not key:
            raise NotAccepted("No team has that code. It is on the page of each of the team's members.")
        add(journal, key, student)


def add(journal: Journal, key: str, student: str) -> None:
    with journal.lock:
        if student not in journal.members(key):
            _add(journal, key, journal.controls.teams[key], student)


def remove(journal: Journal, key: str, student: str) -> None:
    """Remove a member. The team gets a new code, so that they cannot come back unasked."""
    with journal.lock:
        if (team := journal.controls.teams.get(key)) and student in team.members:
            journal.set_team(key, Team(team.name, [each for each in team.members if each != student]))


def _add(journal: Journal, key: str, team: Team, student: str) -> None:
    if journal.team_of(student):
        raise NotAccepted("That student is in a team already, and must leave it first.", 409)
    if len(team.members) >= MAX_MEMBERS:
        raise NotAccepted(f"A team has at most {MAX_MEMBERS} members.")
    journal.set_team(key, replace(team, members=[*team.members, student]))
