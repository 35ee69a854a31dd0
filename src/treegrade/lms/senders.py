"""Decides which student, or which team's members, each part of a download belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field

from treegrade.errors import UserError
from treegrade.lms.download import Piece
from treegrade.lms.people import Person, spellings, squashed
from treegrade.lms.roster import Roster


@dataclass
class Sender:
    who: Person
    pieces: list[Piece] = field(default_factory=list)
    students: list[Person] = field(default_factory=list)  # Whom the work marks.
    team: str = ""

    @property
    def path(self) -> str:
        return self.pieces[0].entry.path


def group(pieces: list[Piece], assignment: str, lms: str) -> list[Sender]:
    senders: dict[str, Sender] = {}
    for piece in pieces:
        who = piece.who
        if "entry" in who.keys:  # This number stands for one student only within one assignment.
            who.keys[f"{lms.lower()}/{assignment}"] = who.keys.pop("entry")
        senders.setdefault(f"{who.id}/{who.name}/{who.keys}", Sender(who)).pieces.append(piece)
    return list(senders.values())


def assign(senders: list[Sender], roster: Roster, chosen: dict[str, str], by_team: bool) -> tuple[list[str], list[str]]:
    """Fill in each sender's students. Returns what was left out, and other remarks."""
    teams, has_roster = roster.teams(), bool(roster.enrolled)
    left, remarks, new = [], [], []
    for text, student in chosen.items():
        _choose(senders, roster, text, student)
    for sender in (sender for sender in senders if not sender.students):
        if roster.people.get(sender.who.id) is sender.who:
            sender.students = [sender.who]
        elif members := teams.get(squashed(sender.who.name)):
            sender.students, sender.team = members, members[0].team
    unknown = [sender for sender in senders if not sender.students]
    taken = {student for sender in senders if not sender.team for student in sender.students}
    for sender, fits in zip(unknown, roster.identify([sender.who for sender in unknown]), strict=True):
        who = sender.who
        if not who.keys:  # A plain file, for which the roster has been searched already.
            fits = namesakes if len(namesakes := roster.candidates(who.name)) > 1 else []
        elif len(fits) > 1 and not any(each.id and each not in taken for each in fits):
            fits = []
        if len(fits) == 1 and who.keys:
            if who.name and fits[0].name and not spellings(who.name) & spellings(fits[0].name) and who.key("canvas"):
                remarks.append(
                    f"{who} went to {fits[0].id} alone. If it is a team's, give a roster with a team column."
                )
            roster.learn(fits[0], who)
            sender.students = fits
        elif fits:
            left.append(f"{sender.path} could be from {' or '.join(each.id or str(each) for each in fits[:4])}")
        elif has_roster and not who.keys:
            left.append(f"{sender.path} does not name one student on the roster")
        else:
            new.append(sender)
    for sender in new:
        sender.students = [roster.add(sender.who)]
    if has_roster:
        remarks += [f"{each.who} is not on the roster, and was collected as {each.students[0].id}." for each in new]
    if any(not (sender.who.name or sender.who.key("login")) for sender in new):
        remarks.append("The download is anonymous, so its ids cannot be tied to those in other assignments.")
    return left, remarks + _share(senders, teams, by_team)


def _choose(senders: list[Sender], roster: Roster, text: str, student: str) -> None:
    fits = [sender for sender in senders if any(text in piece.entry.path for piece in sender.pieces)]
    if len(fits) != 1:
        raise UserError(f'--match: "{text}" is in the file names of {len(fits)} students. Give a part that fits one.')
    if not (known := roster.match(student)) and (roster.enrolled or roster.candidates(student)):
        raise UserError(f'--match: "{student}" is not exactly one student on the roster. Give their id.')
    fits[0].students = [known or roster.add(Person(id=student))]
    if fits[0].who.id not in roster.people:
        roster.learn(fits[0].students[0], Person(keys=fits[0].who.keys))


def _share(senders: list[Sender], teams: dict[str, list[Person]], by_team: bool) -> list[str]:
    """Work that a member handed in under their own name is the team's only if the instructor says so."""
    by_members = defaultdict(list)
    for sender in senders:
        if sender.students and not sender.team and sender.students[0].team:
            by_members[squashed(sender.students[0].team)].append(sender)
    if not by_team:
        alone = all(len(own) == 1 for own in by_members.values()) and any(teams[team][1:] for team in by_members)
        return ["One member of each team handed in. Add --teams if that work marks them all."] if alone else []
    remarks = []
    for team, own in by_members.items():
        if len(own) == 1 or all(piece.clock for sender in own for piece in sender.pieces):
            for sender in own:
                sender.students, sender.team = teams[team], teams[team][0].team
        elif others := [each.id for each in teams[team] if not any(each in sender.students for sender in own)]:
            remarks.append(f"{teams[team][0].team} handed in {len(own)} versions, so {', '.join(others)} got none.")
    return remarks
