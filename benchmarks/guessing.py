"""What guessing and copying earn over a pool. Shared by the `fairness_<assignment>.py` scripts."""

from pathlib import Path

import numpy as np

from treegrade.grading.authoring.rehearsal import Rehearsal

NEIGHBOURS = 5


class Pool:
    """Every variant of an assignment, solved, and ready to mark other answers."""

    def __init__(self, assignment):
        self.rehearsal = Rehearsal(Path(__file__).resolve().parents[1], assignment)
        self.solutions = {name: self.rehearsal.solve(name) for name in self.rehearsal.names()}
        self.desk = {}
        self.sittings = {name: self.rehearsal.judge(name, self.desk) for name in self.solutions}
        print(f"{assignment}: {len(self.solutions)} variants")

    def credits(self, test, answer):
        """The credit on each variant for the variables that `answer(solution's variables)` gives."""
        found = []
        for name, solution in self.solutions.items():
            self.desk.clear()
            self.desk.update(answer(solution))
            found.append(self.sittings[name].judge(self.rehearsal.tests[test]).credit)
        return np.array(found, dtype=float)

    def report_honest(self, label, test, answer):
        credits = self.credits(test, answer)
        print(f"  {label}: full marks on {(credits == 1).mean():.1%}, mean credit {credits.mean():.1%}")

    def report_cheats(self, guesses):
        """`guesses` maps each data-dependent test to the constant answers that are worth trying."""
        solutions = list(self.solutions.values())
        place = {solution["NAME"]: index for index, solution in enumerate(solutions)}
        guessed, copied = [], []
        for test, candidates in guesses.items():
            guessed.append(max(self.credits(test, lambda _, fixed=fixed: fixed).mean() for fixed in candidates))
            pasted = [
                self.credits(test, lambda own, seats=seats: solutions[place[own["NAME"]] - seats])
                for seats in range(1, NEIGHBOURS + 1)
            ]
            copied.append(np.mean(pasted))
            print(f"  {test}: best constant {guessed[-1]:.1%}, neighbour {copied[-1]:.1%}")
        points = [self.rehearsal.points[test] for test in guesses]
        print(
            f"Of {sum(points):g} data-dependent points, the best constant guess earns",
            f"{np.average(guessed, weights=points):.1%} and a neighbour's numbers",
            f"{np.average(copied, weights=points):.1%}.",
        )
