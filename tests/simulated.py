"""Tables whose truth is known, for the tests of `fit`."""

import numpy as np
import pandas as pd

from pljax.tables import Annotations, Votes
from tests.helpers import flipped

NAMES = np.array(["ant", "bee", "fly", "moth"])


def insects(rows=500, apart=3.0, noise=0.0, seed=0):
    """Four columns of features and one of candidate sets, and the true names."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, rows)
    frame = pd.DataFrame(random.normal(apart * np.eye(4)[labels]), columns=[*"abcd"])
    frame["candidates"] = ["|".join(NAMES[row]) for row in flipped(labels, 0.3, noise, 4, seed)]
    return frame, NAMES[labels]


def answers(labels, accuracy, random, classes=4):
    """A voter who is right this often, and otherwise names any other class."""
    wrong = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < accuracy, labels, wrong)


def raters(truth, accuracies, seed=0):
    """One column for each of these independent voters."""
    random = np.random.default_rng(seed)
    labels = np.searchsorted(NAMES, truth)
    columns = [NAMES[answers(labels, each, random)] for each in accuracies]
    return pd.DataFrame({f"rater_{number}": each for number, each in enumerate(columns)})


def echo_chamber(rows=1000, seed=0):
    """Five models that repeat one opinion, which is 60% right, and one that is 90% right."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, rows)
    opinion = answers(labels, 0.6, random)
    columns = {f"model_{number}": NAMES[answers(opinion, 0.95, random)] for number in range(5)}
    columns["model_good"] = NAMES[answers(labels, 0.9, random)]
    return pd.DataFrame(columns), NAMES[labels]


def with_gold(frame, truth, rows):
    """With a column that has the truth in these rows: a mask, or a number of first rows."""
    known = np.arange(len(frame)) < rows if np.isscalar(rows) else rows
    return frame.assign(gold=np.where(known, truth, ""))


def graded_panel(rows=1500, seed=0):
    """Five voters who nearly always know the easy rows, and guess at the hard fifth."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, rows)
    accuracy = np.where(random.random(rows) < 0.2, 0.3, 0.93)
    columns = {f"rater_{number}": NAMES[answers(labels, accuracy, random)] for number in range(5)}
    ids = [f"r{row}" for row in range(rows)]
    return pd.DataFrame({"id": ids, **columns}), pd.Series(NAMES[labels], ids)


def answered(to_check, truth):
    """The rows to check, filled in from a Series by id."""
    return to_check.assign(verified=to_check.id.map(truth))


def votes_of(kind, matrix, classes):
    """Annotations from ``[rows, voters]``, with -1 for no vote."""
    row, voter = np.nonzero(matrix >= 0)
    votes = Votes(row, voter, matrix[row, voter], np.ones(len(row)))
    names = [f"v{index}" for index in range(matrix.shape[1])]
    return Annotations(kind, list(NAMES[:classes]), votes.union(len(matrix), classes), votes, names)
