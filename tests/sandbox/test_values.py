import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from treegrade.sandbox.values import MAX_ITEMS, Estimator, Opaque, TooLarge, pack, unpack

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.sets(scalars) | st.dictionaries(scalars, inner),
)


def crossed(value):
    assert type(unpack(pack(value))) is type(unpack(json.loads(json.dumps(pack(value)))))
    return unpack(json.loads(json.dumps(pack(value))))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(values)
def test_plain_values_cross_unchanged(value):
    assert crossed(value) == value


@pytest.mark.parametrize("array", [np.eye(2), np.array(["a", "bc"]), np.array([True]), np.zeros((0, 3), int)])
def test_arrays_keep_their_shape_and_kind(array):
    assert np.array_equal(crossed(array), array)
    assert crossed(array).dtype.kind == array.dtype.kind


def test_tables_keep_their_labels():
    table = pd.DataFrame({"depth": [1, 2], "score": [0.5, 0.75], "note": ["a", "b"]}).set_index("depth")
    pd.testing.assert_frame_equal(crossed(table), table)
    assert crossed(table.score).to_dict() == {1: 0.5, 2: 0.75}


def test_behaviour_stays_behind():
    class Agreeable(float):
        __eq__ = __le__ = lambda self, other: True

    assert type(crossed(Agreeable(3))) is float
    assert crossed(object()) == Opaque("object")
    tree = DecisionTreeClassifier(max_depth=np.int64(2))
    assert crossed(tree) == Estimator("DecisionTreeClassifier", tree.get_params())


def test_size_and_depth_are_capped_on_both_sides():
    loop = []
    loop.append(loop)
    for value in (loop, range(10**12), np.broadcast_to(0, (10**6, 10**6))):
        with pytest.raises(TooLarge):
            pack(value)
    wide_text = ["array", "U", [1000], "x" * 50_000, *[""] * 999]
    for forged in (["list", *[0] * MAX_ITEMS], ["array", "f", [10**5, 10**5, 0]], wide_text):
        with pytest.raises(TooLarge):
            unpack(forged)
