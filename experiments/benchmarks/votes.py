"""`pljax.fit` on votes, rules, texts and pictures, beside its peers on the same features.

    pip install cleanlab crowd-kit snorkel
    python experiments/benchmarks/votes.py all|NAME,NAME [DATA_FOLDER]

A name may end in ``=ENCODER``. Only rows with a vote are scored.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from peer_votes import crowdlab, dawid_skene, fair_accuracy, majority, wide
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from tables import data_folder, print_table

import pljax
from pljax import features

ALL = "music-genre,sentiment-polarity,youtube,trec,labelme=facebook/dinov2-small"
CHECKS = 100


def load(folder, name):
    """The votes, each example's truth, the test rows and their labels."""
    folder /= f"tables/{name}" if name == "banking-texts" else f"votes/{name}"
    if name == "music-genre":
        votes, truth, test = (
            pd.read_csv(folder / f"music_genre_{n}.csv") for n in ("mturk", "gold", "test")
        )
        return votes, truth.set_index("id")["class"][votes.id.unique()], test, test.pop("class")
    truth = pd.read_csv(folder / "truth.csv", dtype=str)
    votes = pd.read_csv(next(p for p in (folder / "votes.csv", folder / "train.csv") if p.exists()))
    if name == "labelme":
        for frame in (votes, truth):
            frame["image"] = f"{folder}/images/" + frame.image
        test = truth[truth.split == "test"].reset_index(drop=True)
        return (
            votes,
            truth.set_index("image").label[votes.image.unique()],
            test[["image"]],
            test.label,
        )
    test = pd.read_csv(folder / "test.csv", dtype=str)
    return votes, truth.label, test, test.pop("label")


def regression(inputs, shares, new):
    """Logistic regression on the majority. A tie weighs each of its classes."""
    top = np.isclose(shares, shares.max(1, keepdims=True))
    rows, labels = top.nonzero()
    model = LogisticRegression(C=10, max_iter=100).fit(inputs[rows], labels, 1 / top.sum(1)[rows])
    found = np.zeros((new.shape[0], shares.shape[1]))
    found[:, model.classes_] = model.predict_proba(new)
    return found


def peers(annotations, inputs, truth):
    from snorkel.labeling.model import LabelModel

    shares = majority(annotations)
    unknown = np.full(len(truth), -1)
    matrix = wide(annotations).fillna(-1).to_numpy(int)
    snorkel = LabelModel(len(annotations.classes), verbose=False)
    snorkel.fit(matrix, n_epochs=200, seed=0, progress_bar=False)
    held_out = np.zeros(shares.shape)
    for train, held in KFold(4, shuffle=True, random_state=0).split(shares):
        held_out[held] = regression(inputs[train], shares[train], inputs[held])
    return {
        "Dawid-Skene": fair_accuracy(dawid_skene(annotations, unknown), truth),
        "Snorkel": fair_accuracy(snorkel.predict_proba(matrix), truth),
        "CROWDLAB": fair_accuracy(crowdlab(annotations, unknown, held_out), truth),
    }


def regression_inputs(table, test, encoder):
    """Our features of the training rows and of the test rows."""
    extract = features.Extractor.of(table.features, table.kinds, table.labelled, encoder)
    known = extract(table.features).take(table.labelled)
    new = extract(test)
    if known.sparse is not None and not encoder:
        return known.sparse, new.sparse
    scaler = features.Scaler.of(known)
    return [scaler(each) / len(scaler.offset) ** 0.5 for each in (known, new)]


def compare(folder, name, encoder):
    votes, truth, test, labels = load(folder, name)
    table = pljax.read(votes)
    rows = np.flatnonzero(table.labelled)
    truth = np.array(truth, str)
    labels = np.array(labels, str)

    fitted = pljax.fit(table, encoder=encoder)
    right = fitted.labels.label.to_numpy() == truth
    checked, others = np.split(np.random.default_rng(0).permutation(rows), [CHECKS])
    checks = pd.DataFrame({"id": np.array(table.ids)[checked], "verified": truth[checked]})
    taught = pljax.fit(table, encoder=encoder, verified=checks, random_checks=True)
    right_with_checks = taught.labels.label.to_numpy() == truth

    annotations = table.annotations[0].take(rows)
    shares = majority(annotations) if annotations.voters else annotations.candidates * 1.0
    true_classes = pd.Index(table.classes).get_indexer(truth[rows])
    inputs, new = regression_inputs(table, test, encoder)
    rivals = dict.fromkeys(["Dawid-Skene", "Snorkel", "CROWDLAB"], np.nan)
    if annotations.voters and not (encoder and "text" in table.kinds.values()):
        rivals = peers(annotations, inputs, true_classes)
    plain = np.array(table.classes)[regression(inputs, shares, new).argmax(1)]
    return {
        "resolved": right[rows].mean(),
        "expected": fitted.summary["expected_resolved_accuracy"],
        "gain from checks": right_with_checks[others].mean() - right[others].mean(),
        "majority": fair_accuracy(shares, true_classes),
        **rivals,
        "test accuracy": (fitted.predict(test).label == labels).mean(),
        "with checks": (taught.predict(test).label == labels).mean(),
        "regression on the majority": (plain == labels).mean(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = [
        each.partition("=") for each in (ALL if sys.argv[1] == "all" else sys.argv[1]).split(",")
    ]
    print_table(
        (f"{name} {encoder}".strip(), compare(data_folder(), name, encoder or None))
        for name, _, encoder in wanted
    )
