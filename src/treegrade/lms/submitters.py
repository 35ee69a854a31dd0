"""Decides which student, or which team's members, each part of a download belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field

from treegrade.errors import UserError
from treegrade.lms.download import NamedFile
from treegrade.lms.people import Person, may_spell, squashed
from treegrade.lms.roster import Roster


@dataclass
class Submitter:
    """A student or team as the download names them, with their files."""

    who: Person
    files: list[NamedFile] = field(default_factory=list)
    students: list[Person] = field(default_factory=list)  # Whom the work marks.
    team: str = ""

    @property
    def path(self) -> str:
        return self.files[0].entry.path

    @property
    def is_shared(self) -> bool:
        """Whether the LMS gives each member of the team a copy under their own number."""
        return any("team" in file.receipt for file in self.files)


def group(files: list[NamedFile], assignment: str, lms: str) -> list[Submitter]:
    submitters: dict[str, Submitter] = {}
    for file in files:
        who = file.who
        if "entry" in who.keys:  # This number stands for one student only within one assignment.
            who.keys[f"{lms.lower()}/{assignment}"] = who.keys.pop("entry")
        submitters.setdefault(f"{who.id}/{who.name.casefold()}/{who.keys}", Submitter(who)).files.append(file)
    return list(submitters.values())


class Matching:
    """Fills in each submitter's students, and adds new ones to the roster."""

    def __init__(self, submitters: list[Submitter], roster: Roster) -> None:
        self.submitters, self.roster = submitters, roster
        self.teams, self.has_roster = roster.teams(), bool(roster.enrolled)
        self.left: list[str] = []  # What is not collected, and why.
        self.remarks: list[str] = []

    def run(self, chosen: dict[str, str], by_team: bool) -> None:
        """`chosen` maps a part of a file's name to the student whom the instructor says it is from."""
        for text, student in chosen.items():
            self._follow_instructor(text, student)
        self._match_ids_and_teams()
        self._add_students(self._match_keys_and_names())
        if by_team:
            self._share_within_teams()
        else:
            self._suggest_teams()

    def _unmatched(self) -> list[Submitter]:
        return [each for each in self.submitters if not each.students]

    def _follow_instructor(self, text: str, student: str) -> None:
        roster = self.roster
        fits = [each for each in self.submitters if any(text in file.entry.path for file in each.files)]
        if len(fits) != 1:
            raise UserError(
                f'--match: "{text}" is in the file names of {len(fits)} students. Give a part that fits one.'
            )
        if not (known := roster.match(student)) and (roster.enrolled or roster.candidates(student)):
            raise UserError(f'--match: "{student}" is not exactly one student on the roster. Give their id.')
        fits[0].students = [known or roster.add(Person(id=student))]
        if fits[0].who.id not in roster.people:
            roster.learn(fits[0].students[0], Person(keys=fits[0].who.keys))

    def _match_ids_and_teams(self) -> None:
        for each in self._unmatched():
            members = self.teams.get(squashed(each.who.name))
            if self.roster.people.get(each.who.id) is each.who:
                each.students = [each.who]
            elif members and not (each.is_shared and all(member.key("canvas") for member in members)):
                each.students, each.team = members, members[0].team

    def _match_keys_and_names(self) -> list[Submitter]:
        """Returns those who are new to the course."""
        unmatched, new = self._unmatched(), []
        taken = {student for each in self.submitters if not each.team for student in each.students}
        for each, found in zip(unmatched, self.roster.identify([each.who for each in unmatched]), strict=True):
            fits = self._narrowed(each.who, found, taken)
            if len(fits) == 1:
                self._accept(each, fits[0])
            elif fits:
                self.left.append(f"{each.path} could be from {' or '.join(fit.id or str(fit) for fit in fits[:4])}")
            elif self.has_roster and not each.who.keys:
                self.left.append(f"{each.path} does not name one student on the roster")
            else:
                new.append(each)
        return new

    def _narrowed(self, who: Person, fits: list[Person], taken: set[Person]) -> list[Person]:
        if not who.keys:  # A loose file, for which the roster has been searched already.
            namesakes = self.roster.candidates(who.name)
            return namesakes if len(namesakes) > 1 else []
        return fits if len(fits) == 1 or any(each.id and each not in taken for each in fits) else []

    def _accept(self, submitter: Submitter, student: Person) -> None:
        who = submitter.who
        is_canvas = who.key("canvas") and not submitter.is_shared
        if is_canvas and who.name and student.name and not may_spell(student.name, who.name):
            self.remarks.append(
                f"{who} went to {student.id} alone. If it is a team's, give a roster with a team column."
            )
        self.roster.learn(student, who)
        submitter.students = [student]

    def _add_students(self, new: list[Submitter]) -> None:
        for each in new:
            each.students = [self.roster.add(each.who)]
            if self.has_roster and not each.who.is_anonymous:
                self.remarks.append(f"{each.who} is not on the roster, and was collected as {each.students[0].id}.")

    def _by_members_team(self) -> dict[str, list[Submitter]]:
        """The work that members handed in under their own names, by team."""
        by_team = defaultdict(list)
        for each in self.submitters:
            if each.students and not (each.team or each.is_shared) and each.students[0].team:
                by_team[squashed(each.students[0].team)].append(each)
        return by_team

    def _suggest_teams(self) -> None:
        by_team = self._by_members_team()
        if all(len(own) == 1 for own in by_team.values()) and any(self.teams[team][1:] for team in by_team):
            self.remarks.append("One member of each team handed in. Add --teams if that work marks them all.")

    def _share_within_teams(self) -> None:
        for team, own in self._by_members_team().items():
            members = self.teams[team]
            if len(own) == 1 or all(file.local_time for each in own for file in each.files):
                for each in own:
                    each.students, each.team = members, members[0].team
            elif others := [member.id for member in members if not any(member in each.students for each in own)]:
                self.remarks.append(
                    f"{members[0].team} handed in {len(own)} versions, so {', '.join(others)} got none."
                )
