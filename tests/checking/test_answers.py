"""What people type, and what spreadsheets make of it."""

import pandas as pd
import pytest

import pljax
from pljax import InputError, checking


def read(classes, cell):
    votes = pd.DataFrame({"rater_1": classes * 3, "rater_2": classes * 3})
    table = pljax.read(votes, layout="raters", candidates=list(votes), classes=classes)
    checks = pd.DataFrame({"id": [1, 2], "verified": [cell, classes[0]]})
    return checking.survey(checking.read_answers([checks], table), checking.Ledger())


@pytest.mark.parametrize(
    ("classes", "cell"),
    [
        (["01", "02"], "2"),
        (["1", "2"], "2.0"),
        (["1.0", "1.50"], "1.5"),
        (["1", "01"], "01"),
        (["false", "true"], "TRUE"),
        (["cat", "dog"], " Dog "),
        (["bird > owl", "bird > sea > gull"], "gull"),
        (["bird > owl", "bird > sea > gull"], "sea/gull"),
        (["sure", "unsure"], "unsure"),
    ],
)
def test_a_class_is_known_however_it_is_written(classes, cell):
    survey = read(classes, cell)
    assert survey.answers.classes == classes and survey.checks.labels[0] == 1


@pytest.mark.parametrize("cell", ["unsure", "skip", "Cannot tell", "don’t know", "?"])
def test_a_doubt_is_no_class(cell):
    survey = read(["cat", "dog"], cell)
    assert survey.answers.classes == ["cat", "dog"]
    assert survey.unclear[0] and not survey.checks.checked[0]


@pytest.mark.parametrize(
    ("classes", "cell", "words"),
    [
        (["cat", "dog"], "dogs", "Did you mean 'dog'"),
        (["cat", "dog"], "emu", "declare all classes with --classes"),
        (["cat", "dog"], "cat|dog", "several classes"),
        (["bird > other", "fish > other"], "other", "Write it in full"),
    ],
)
def test_any_other_answer_gets_a_message(classes, cell, words):
    with pytest.raises(InputError, match=words):
        read(classes, cell)
