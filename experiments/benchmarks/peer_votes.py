"""Other ways to pool votes. Each gives a score for every row and class.

They take a table's annotations, and `known`: each row's checked class, or -1.
"""

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.linear_model import LogisticRegression


def fair_accuracy(scores, truth):
    """Ties are split. A true class of -1 is one that no vote names, and is always missed."""
    top = np.isclose(scores, scores.max(1, keepdims=True))
    return np.mean(top[np.arange(len(truth)), truth] * (truth >= 0) / top.sum(1))


def majority(annotations, known=None):
    votes = annotations.votes
    counts = np.zeros(annotations.candidates.shape)
    np.add.at(counts, (votes.row, votes.label), votes.weight)
    return counts / counts.sum(1, keepdims=True).clip(1e-9)


def best_voter(annotations, known):
    """In each row, the vote of whoever did best on the checks, of those who voted there."""
    votes = annotations.votes
    checked = votes.weight * (known[votes.row] >= 0)
    right = checked * (votes.label == known[votes.row])
    usual = right.sum() / checked.sum()
    # Two votes at the usual rate keep a voter with one lucky check from the top.
    skill = (np.bincount(votes.voter, right) + 2 * usual) / (np.bincount(votes.voter, checked) + 2)
    scores = np.zeros(annotations.candidates.shape)
    np.maximum.at(scores, (votes.row, votes.label), skill[votes.voter])
    return scores


def _long(annotations):
    votes = annotations.votes
    return pd.DataFrame({"task": votes.row, "worker": votes.voter, "label": votes.label})


def _as_scores(probabilities, annotations):
    rows, classes = annotations.candidates.shape
    return (
        probabilities.reindex(index=range(rows), columns=range(classes)).fillna(0).to_numpy(float)
    )


def dawid_skene(annotations, known):
    from crowdkit.aggregation.classification.dawid_skene import DawidSkene

    checks = pd.Series(known)[known >= 0].rename_axis("task")
    probabilities = DawidSkene().fit_predict_proba(
        _long(annotations), checks if len(checks) else None
    )
    return _as_scores(probabilities, annotations)


def mace(annotations, known=None):
    """crowd-kit's MACE takes no checks."""
    from crowdkit.aggregation.classification.mace import MACE

    return _as_scores(MACE().fit_predict_proba(_long(annotations)), annotations)


def wide(annotations):
    """One column for each voter, with NaN for no vote. Of a vote for several classes, one stays."""
    votes = annotations.votes
    table = np.full((len(annotations.candidates), len(annotations.voters)), np.nan)
    table[votes.row, votes.voter] = votes.label
    return pd.DataFrame(table).dropna(axis=1, how="all")


def _classifier_on_votes(annotations, known):
    """CROWDLAB needs a classifier. With no features, it reads the votes and learns the checks."""
    rows, classes = annotations.candidates.shape
    if len(set(known[known >= 0])) < 2:
        return np.tile(majority(annotations).mean(0), (rows, 1))
    votes = annotations.votes
    ballots = scipy.sparse.csr_array(
        (votes.weight, (votes.row, votes.voter * classes + votes.label))
    )
    inputs = scipy.sparse.hstack([ballots, 3 * majority(annotations)], format="csr")
    model = LogisticRegression(max_iter=200).fit(inputs[known >= 0], known[known >= 0])
    probabilities = np.full((rows, classes), 1e-6)
    probabilities[:, model.classes_] += model.predict_proba(inputs)
    return probabilities / probabilities.sum(1, keepdims=True)


def crowdlab(annotations, known, predicted=None):
    """Its label gets its quality score, and the other classes 0."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    if predicted is None:
        predicted = _classifier_on_votes(annotations, known)
    quality = get_label_quality_multiannotator(
        wide(annotations),
        predicted,
        return_detailed_quality=False,
        return_annotator_stats=False,
        verbose=False,
    )["label_quality"]
    scores = np.zeros(predicted.shape)
    labels = quality.consensus_label.to_numpy(int)
    scores[np.arange(len(scores)), labels] = quality.consensus_quality_score.clip(lower=1e-6)
    return scores
