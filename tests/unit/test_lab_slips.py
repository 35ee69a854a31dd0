"""In the four longer labs, a beginner's slip gets one line that says what to do."""

import shutil

import pytest
from support import REPOSITORY
from unit.student_kernel import StudentKernel, cells_of

LABS = ["tuning", "grow_a_tree", "iris_regions", "mushrooms"]
TABLE = "depth_scores = {depth: 0.7 + depth / 100 for depth in DEPTHS}\n"
TREE = "tree = DecisionTreeClassifier(max_depth=2).fit(X_train, y_train)\n"
NODE = "node_threshold, node_gini, node_samples, true_child, node_class = 1, 0.5, 9, 3, 'setosa'\n"
SPECIES = "species_a = species_b = 'setosa'; path_b = [0, 1]\n"
PLANTS = "leaves_with_mine = 40\n"

# For each lab: the answer cell's id, what the student types in place of its text, and what they must then read.
SLIPS = {
    "tuning": [
        ("depth_scores", "depth_scores = [0.7] * 8", "should be a dict"),
        ("depth_scores", "for depth in DEPTHS:\n    depth_scores = {depth: 0.7}", "has no entry for 2"),
        ("depth_scores", "depth_scores = {depth: np.ones(5) for depth in DEPTHS}", "their `.mean()`"),
        ("depth_scores", "depth_scores = {depth: np.ones(5).mean for depth in DEPTHS}", "brackets after its name"),
        ("depth_scores", "depth_scores = None\ndepth_scores[2] = 0.7", "in place of None"),
        ("depth_scores", "depth_scores = []\ndepth_scores[2] = 0.7", "start from a dict"),
        ("depth_scores", "depth_scores = {}\ndepth_scores.append(0.7)", "square brackets"),
        ("depth_scores", "depth_scores = {depth: 0.7 for depth in DEPTHS}", "Every score is the same"),
        ("depth_scores", "cross_val_score(unlimited, X_train, y_train, folds)", "Name each setting"),
        ("final", "DecisionTreeClassifier({'max_depth': 5})", "`**` before a dict"),
        ("final", "DecisionTreeClassifier(**{'random_state': 0}, random_state=0)", "given twice"),
        ("depth_scores", TABLE, "Now set `best_depth`"),
        ("depth_scores", TABLE + "best_depth = max(depth_scores.values())", "not to its accuracy"),
        ("depth_scores", TABLE + "best_depth = '5'", "Leave out the quotes"),
        ("depth_scores", "DecisionTreeClassifier(depth=3)", "spelling"),
        ("split_scores", "cross_val_score(DecisionTreeClassifier(min_samples_split=1), X_train, y_train)", "value"),
        ("leaves", TREE + "leaves_before = leaves_after = tree.get_n_leaves", "brackets after its name"),
        ("leaves", TREE + "leaves_before = leaves_after = tree.apply(X_train)", "one whole number, but holds 800"),
        ("leaves", "leaves_before = DecisionTreeClassifier().get_n_leaves()", "Call `.fit`"),
        ("leaves", "leaves_before, leaves_after = 5, 150", "Pruning cannot add leaves"),
        ("final", TREE + "final_settings, test_accuracy = tree, 0.8", "to a dict, such as"),
        ("final", "final_settings, test_accuracy = {'alpha': 0.01}, 0.8", "no setting 'alpha'"),
        ("final", "final_settings, test_accuracy = {'max_depth': '5'}, 0.8", "does not accept max_depth='5'"),
        ("final", "final_settings, test_accuracy = {'max_depth': 5}, 80", "from 0 to 1"),
        ("final", TREE + "test_accuracy = tree.score(X_test, y_train)", "its own"),
        ("next_year", "next_year = lower", "put quotes round it"),
        ("next_year", "next_year = 'worse'", "higher, same, lower"),
    ],
    "grow_a_tree": [
        ("predict_point", "def predict_point(tree, point):\n    print(end='')", "hands nothing back"),
        ("predict_point", "def predict_point(tree, point):\n    return tree['left']", "until you reach a leaf"),
        ("predict_point", "def predict_point(tree, point):\n    return tree['feature']", "Check its spelling"),
        ("grow", "def grow(X, y, max_depth):\n    return y.value_counts().idxmax()", "NumPy array"),
        ("grow", "def grow(X, y, max_depth):\n    return grow(X, y, max_depth)", "cannot end"),
        ("grow", "def grow(X, y, max_depth):\n    return best_split(y, X)", "pass X first"),
        ("grow", "def grow(X, y, max_depth):\n    return best_split(X, y)", "a plain label, such as 0, or a dict"),
        ("grow", "def grow(X, y, max_depth):\n    return y[0]", "return the most common label"),
        ("grow", "def grow(X, y, max_depth):\n    return {'left': 0} if max_depth else 1", 'without "column"'),
        ("root_threshold", TREE + "root_threshold = tree.tree_.threshold", "one number, but holds 7"),
        ("sweep", "train_scores = None\ntrain_scores.append(1)", "in place of None"),
        ("sweep", "train_scores = valid_scores = [0.9] * 20", "a list of 10 numbers, but holds 20"),
        ("sweep", "train_scores = valid_scores = 0.9", "a list of 10 numbers"),
        ("sweep", "train_scores, valid_scores = [1] * 10, [0.7] * 10", "Every score is the same"),
        ("root_threshold", "sklearn_tree.tree_", "has not been called"),
        ("grow", "X_train[not y_train]", "`~a` for not"),
        ("willow", "DecisionTreeClassifier().fit(years, heights)", "use a regressor"),
        ("best_depth", "best_depth = 0.84", "not to an accuracy"),
        ("my_plants", "sklearn_tree(with_plants([(5, 95, 0)]))", "every argument"),
        ("my_plants", "with_plants((5, 95, 0))", "a list of (east, north, label)"),
        ("my_plants", PLANTS + "my_plants = [(5, 95, 'thistle')] * 3", "all numbers"),
        ("my_plants", PLANTS + "my_plants = [(5, 95, 0)]", "List 3 to 20"),
        ("my_plants", PLANTS + "my_plants = [(5, 95, 2)] * 3", "0 or 1"),
        ("my_plants", PLANTS + "my_plants = [(5, 195, 0)] * 3", "within 0 to 100"),
        ("my_plants", PLANTS + "my_plants = [(5, 95, 1)] * 3", "on their own side"),
        ("diagonal", "diagonal_leaves = 9\ndef helpful_column(X):\n    return X[1] - X[0]", "`X[:, 0]` is a column"),
        ("diagonal", "diagonal_leaves = 9\ndef helpful_column(X):\n    return y_diagonal", "its own argument"),
        ("rescale", "scaled_threshold, changed = 400, y_valid != y_valid", "but holds 1000"),
        ("rescale", "mine = X_train\nmine[:, 1] *= 8\nscaled_threshold, changed = 400, 0", "Use `.copy()`"),
        ("disagreement", "disagreement = 250", "not as a count"),
        ("vote", "def vote(predictions):\n    return predictions.mean(axis=1).round()", "two plants (columns)"),
        ("vote", "def vote(predictions):\n    return 1 if predictions.mean(axis=0) > 0.5 else 0", "whole array"),
        ("xor", "xor_gain, xor_tree = 0, dict(column=0, threshold=0.5, left=None, right=1)", "has None where"),
        ("willow", "DecisionTreeRegressor().fit(years, heights).predict([40])", "brackets"),
        ("claims", "claims = {'a': true}", "capital"),
        ("claims", "claims = {'a': 'True'}", "without quotes"),
    ],
    "iris_regions": [
        ("node", NODE + "node_feature, node_value = 'petal width <= 1.6', [0, 4, 5]", "without the rest of the rule"),
        ("node", NODE + "node_feature, node_value = 'petal width', '[0, 4, 5]'", "Leave out the quotes"),
        ("node", NODE + "node_feature, node_value = 'petal width', [0, 4, 4]", "should add up"),
        ("trace", SPECIES + "path_a = '0, 2, 3'", "a list of node numbers"),
        ("trace", SPECIES + "path_a = []", "from node 0 down to a leaf"),
        ("trace", SPECIES + "path_a, species_a = [0, 1], 'virginia'", "setosa, versicolor, virginica"),
        ("matrix", "virginica_as_versicolor, called_virginica, volunteer_accuracy = 1, my_matrix[2], 1", "holds 3"),
        ("matrix", "virginica_as_versicolor = called_virginica = volunteer_accuracy = 87", "from 0 to 1"),
        ("depths", "trees[3].score(X_train, y_train)", "same columns"),
        ("depths", "depth_results = {depth: (1, 1) for depth in DEPTHS}", "a list of 3 numbers, but holds 2"),
        ("depths", "depth_results = {depth: (1, 1, trees[1].get_n_leaves) for depth in DEPTHS}", "brackets after"),
        ("experiments", "experiments = {'unlimited': (1, 1, 8)}", "no entry for 'entropy'"),
        ("clash", "clash = trees[10].predict(X_train[:, PETALS]) != y_train", "pick one flower"),
        ("clash", "clash = X_train[0]", "two numbers"),
        ("sepals", "sepal_means = {3: [0.7] * 30, 10: [0.7] * 30}", "one number, but holds 30"),
        ("sepals", "X_train, sepal_means = X_train[:, SEPALS], {3: 0.7, 10: 0.7}", "has replaced `X_train`"),
        ("sepals", "a, b = train_test_split(X, y)", "one name before the `=` for each"),
        ("sepals", "[0.7, 0.8].mean()", "`np.mean(scores)`"),
        ("verdict", "overfits = 'yes'", "petals, sepals, both, neither"),
    ],
    "mushrooms": [
        ("root_gini", "root_gini = 1 - y_train.value_counts(normalize=True) ** 2", "one number, but holds 2"),
        ("full_tree", TREE + "full_train = full_test = 1\nfull_depth = full_leaves = tree.get_depth", "brackets after"),
        ("sweep", "train_scores = test_scores = [0.9] * 14", "a list of 7 numbers, but holds 14"),
        ("rules", TREE + "rules = tree", "the text that `export_text` returns"),
        ("rules", "rules, left_values = 'class: 1', [0, 1, 2, 3]", "the words themselves"),
        ("importances", TREE + "importances = tree.feature_importances_", "Label each importance"),
        ("importances", TREE + "tree.feature_importances_()", "drop the round brackets"),
        ("importances", TREE + "tree.feature_importances", "spelling after the dot"),
        ("full_tree", "full_depth = get_depth()", "your fitted tree and a dot"),
        ("full_tree", "DecisionTreeClassifier().fit(specimens, y)", "needs numbers"),
        ("saved_model", "missed = (y_test == 0) and (y_test == 1)", "`(a) & (b)`"),
        ("onehot", "onehot_top, onehot_share = 27, 0.6", "is a position"),
        ("onehot", "onehot_top, onehot_share = 'odor', 0.6", "one column of `X_onehot`"),
        ("cross_validation", "cv_scores = [np.ones(5)] * 7", "their `.mean()`"),
        ("cross_validation", "cv_scores, best_depth = [0.9] * 7, 6", "not to its place"),
        ("picture", "", "Nothing has been saved"),
        ("picture", "plt.savefig(PICTURE_FILE); plt.close()", "before `plt.show()`"),
        ("picture", TREE + "plot_tree(tree); plt.savefig(PICTURE_FILE); plt.close()", "`filled=True`"),
        ("saved_model", "missed = 1", "Nothing has been saved"),
        ("saved_model", "joblib.dump(DecisionTreeClassifier(), MODEL_FILE); missed = 1", "Call `.fit`"),
        ("saved_model", TREE + "joblib.dump(tree, MODEL_FILE); missed = y_test == 1", "but holds 407"),
    ],
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    home = tmp_path_factory.mktemp("student")
    shutil.copy(REPOSITORY / "release/mushrooms/mushrooms.csv", home)
    kernel = StudentKernel(home)
    yield kernel
    kernel.close()


def is_plot(cell):
    return "plot" in cell.metadata.get("tags", [])


def code_cells(folder, lab):
    cells = cells_of(folder, lab).items()
    return {name: cell for name, cell in cells if cell.cell_type == "code" and name not in ("name", "setup")}


@pytest.mark.parametrize("lab", LABS)
def test_each_slip_gets_one_line_that_says_what_to_do(kernel, lab):
    unhelpful = []
    kernel.open(lab, "Ada")
    for name, cell in code_cells("release", lab).items():
        for typed, advice in ((typed, advice) for answer, typed, advice in SLIPS[lab] if answer == name):
            kernel.type(cell.source)
            said = kernel.type(typed)
            if not kernel.errors:
                said = kernel.run(f"{name}_test").splitlines()[-1]
            if not kernel.errors or "\n" in said or advice not in said or len(said) > 320:
                unhelpful.append((typed, said))
        if (name == "example" or not is_plot(cell)) and not name.endswith("_test"):
            kernel.type(cell.source)
    assert not unhelpful


@pytest.mark.parametrize("lab", LABS)
def test_the_blank_runs_to_the_end_and_lists_every_question(kernel, lab):
    kernel.open(lab, "Ada")
    cells = code_cells("release", lab)
    for name in cells:
        said = kernel.run(name)
        assert not kernel.stopped, (name, said)
        assert "The form is right" not in said and "Ellipsis" not in said
    assert said.count("  (") == sum(name.endswith("_test") for name in cells)


@pytest.mark.parametrize("lab", LABS)
def test_the_solution_passes_every_self_check_and_any_picture_can_be_skipped(kernel, lab):
    kernel.open(lab, "Ada")
    solutions = cells_of("source", lab)
    cells = code_cells("release", lab)
    for name, cell in cells.items():
        if not is_plot(cell):
            said = kernel.type((solutions[name] if cell.metadata.nbgrader.solution else cell).source)
            assert not kernel.errors, (name, said)
            assert said.endswith("The form is right.") == name.endswith("_test")
    for name in reversed([name for name, cell in cells.items() if is_plot(cell)]):
        said = kernel.run(name)
        assert said and not kernel.errors and "Still empty" not in said and "To see" not in said, (name, said)


@pytest.mark.parametrize("lab", LABS)
def test_no_picture_stops_run_all_when_the_answers_are_junk(kernel, lab):
    kernel.open(lab, "Ada")
    for name, cell in code_cells("release", lab).items():
        broken = cell.source.replace("= None", "= [[1], 'a']").replace("pass  #", "return 1 / 0  #")
        said = kernel.type(broken if cell.metadata.nbgrader.solution else cell.source)
        assert not kernel.stopped, (name, said)


def test_a_missing_data_file_is_named(kernel):
    kernel.open("mushrooms", "Ada")
    data = kernel.home / "mushrooms.csv"
    aside = data.rename(kernel.home / "elsewhere.csv")
    said = kernel.run("load")
    aside.rename(data)
    assert said.startswith("Put mushrooms.csv beside this notebook") and "\n" not in said
