"""The plot beside a challenge's ranking."""

from dataclasses import dataclass

from treegrade.live.ranking import LeaderboardRow


@dataclass
class Axis:
    title: str
    low: float
    high: float
    is_share: bool

    @classmethod
    def over(cls, readings: list[tuple[str, float]]) -> "Axis":
        """An axis for these values.

        Shares are drawn from 0 to 100%, so that the plot does not rescale as points arrive.
        """
        low, high = min(value for _, value in readings), max(value for _, value in readings)
        is_share = low >= 0 and high <= 1
        return cls(readings[0][0], min(low, 0), 1 if is_share else max(high, 0), is_share)

    def at(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def label(self, at: float) -> str:
        return f"{at:.0%}" if self.is_share else f"{self.low + at * (self.high - self.low):.3g}"


@dataclass
class Plot:
    x: Axis
    y: Axis
    points: list[tuple[float, float, int | None]]  # From 0 to 1, with the team's place. The leader comes last, on top.


def plot(table: list[LeaderboardRow]) -> Plot | None:
    entries = [(row.entry, row.place) for row in reversed(table) if "x" in row.entry and "y" in row.entry]
    if not entries:
        return None
    x, y = (Axis.over([entry[axis] for entry, _ in entries]) for axis in "xy")
    return Plot(x, y, [(x.at(entry["x"][1]), y.at(entry["y"][1]), place) for entry, place in entries])
