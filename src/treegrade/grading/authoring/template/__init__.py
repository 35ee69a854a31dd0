"""The checks that the notebook's hidden tests call. Students never get this folder.

A check that finishes earns every point. `student.setup()` has the set-up cell's variables for this student.
"""

import numpy as np

from treegrade import Mistake, all_of, student
from treegrade.toolkit import check_choice, check_number, close, number

# A mistake has a name, by which the report counts it, and a hint for the student. It can keep a share of the
# points (`credit`), and suggest what to tell the class (`reteach`).
SLOPE_AS_START = Mistake(
    "Confuses slope and intercept",
    "Which of the line's two numbers is multiplied by the temperature?",
    reteach="The intercept is where the line starts. The slope is how fast it climbs.",
)
EVERY_DAY = Mistake("Averages every day", "Pick out the hot days before you take the mean.", credit=0.5)
SIGNS_CANCEL = Mistake(
    "Lets errors cancel",
    "What does your function give when one guess is 5 too high and another is 5 too low?",
    credit=0.25,
    reteach="Errors above and below cancel unless each is made positive first.",
)


def slope_meaning() -> None:
    data = student.setup()
    check_choice("meaning", data.MEANINGS, data.meanings, right="per_degree", mistakes={"at_zero": SLOPE_AS_START})


def hot_days() -> None:
    data = student.setup()
    expected = data.sales[data.temperature > data.HOT].mean()
    check_number("hot_mean", expected, decimals=1, mistakes=[(data.sales.mean(), EVERY_DAY)])


def mean_error() -> None:
    # Each student's function gets other inputs, so nobody can pass them on.
    actual, predicted = student.rng("mean_error").uniform(0, 100, size=(2, 30))
    found = number(student.function("mean_error")(actual, predicted))
    if close(abs(found), abs(np.mean(actual - predicted))):
        raise SIGNS_CANCEL
    assert close(found, np.mean(np.abs(actual - predicted))), "Find the size of each day's error, then take the mean."


def fitted_line() -> None:
    data, model = student.setup(), student.model("model")

    def is_a_line() -> None:
        assert model.kind == "LinearRegression", "Use a `LinearRegression`."

    def fits_own_data() -> None:
        days = student.rng("days").uniform(10, 35, size=(20, 1))
        expected = np.polyval(np.polyfit(data.temperature, data.sales, 1), days[:, 0])
        if not np.allclose(np.ravel(model.predict(days)), expected):
            raise Mistake(
                "Fits other data", "Fit on all your days, with temperature as the input and sales as the target."
            )

    all_of(is_a_line, fits_own_data, weights=[1, 2])
