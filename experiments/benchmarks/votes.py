"""`pljax.fit` on votes, rules, texts and pictures, beside its peers on the same features.

    pip install cleanlab crowd-kit snorkel
    python experiments/benchmarks/votes.py all|NAME,NAME [DATA_FOLDER]

A name may end in ``=ENCODER``. Only rows with a vote are scored.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from tables import data_folder, print_table

import pljax
from pljax import features

ALL = "music-genre,sentiment-polarity,youtube,trec,labelme=facebook/dinov2-small"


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


def fair_accuracy(scores, truth):
    """Ties are split."""
    top = np.isclose(scores, scores.max(1, keepdims=True))
    return (top[np.arange(len(truth)), truth] / top.sum(1)).mean()


def regression(inputs, shares, new):
    """Logistic regression on the majority. A tie weighs each of its classes."""
    top = np.isclose(shares, shares.max(1, keepdims=True))
    rows, labels = top.nonzero()
    model = LogisticRegression(C=10, max_iter=100).fit(inputs[rows], labels, 1 / top.sum(1)[rows])
    found = np.zeros((new.shape[0], shares.shape[1]))
    found[:, model.classes_] = model.predict_proba(new)
    return found


def peers(table, inputs, shares, truth):
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from crowdkit.aggregation.classification.dawid_skene import DawidSkene
    from snorkel.labeling.model import LabelModel

    votes, k = table.annotations.votes, len(table.classes)
    wide = np.full((len(table.ids), len(table.annotations.voters)), -1)
    wide[votes.row, votes.voter] = votes.label
    wide = wide[table.labelled][:, (wide >= 0).any(0)]
    frame = pd.DataFrame(wide).mask(wide < 0)
    long = (
        frame.stack().dropna().astype(int).rename_axis(["task", "worker"]).reset_index(name="label")
    )
    snorkel = LabelModel(k, verbose=False)
    snorkel.fit(wide, n_epochs=200, seed=0, progress_bar=False)
    held_out = np.zeros(shares.shape)
    for train, held in KFold(4, shuffle=True, random_state=0).split(shares):
        held_out[held] = regression(inputs[train], shares[train], inputs[held])
    crowdlab = get_label_quality_multiannotator(
        frame, held_out, return_detailed_quality=False, return_annotator_stats=False, verbose=False
    )
    return {
        "Dawid-Skene": (DawidSkene(50).fit_predict(long).sort_index() == truth).mean(),
        "Snorkel": fair_accuracy(snorkel.predict_proba(wide), truth),
        "CROWDLAB": (crowdlab["label_quality"].consensus_label == truth).mean(),
    }


def compare(folder, name, encoder):
    votes, truth, test, labels = load(folder, name)
    table = pljax.read(votes)
    fitted, rows, said = pljax.fit(table, encoder=encoder), table.labelled, table.annotations
    truth, labels = np.array(truth, str)[rows], np.array(labels, str)
    index = np.array([table.classes.index(each) for each in truth])

    extract = features.Extractor.of(table.features, table.kinds, rows, encoder)
    known, new = extract(table.features).take(rows), extract(test)
    scaler = features.Scaler.of(known)
    dense = known.sparse is None or encoder
    inputs, new = (
        scaler(each) / len(scaler.offset) ** 0.5 if dense else each.sparse for each in (known, new)
    )
    shares = said.candidates * 1.0
    if said.votes is not None:
        shares[:] = 0
        np.add.at(shares, (said.votes.row, said.votes.label), said.votes.weight)
    others = dict.fromkeys(["Dawid-Skene", "Snorkel", "CROWDLAB"], np.nan)
    return {
        "resolved": (fitted.labels.label[rows] == truth).mean(),
        "expected": fitted.summary["expected_resolved_accuracy"],
        "majority": fair_accuracy(shares[rows], index),
        **(
            peers(table, inputs, shares[rows], index)
            if said.voters and (not encoder or known.sparse is None)
            else others
        ),
        "test accuracy": (fitted.predict(test).label == labels).mean(),
        "regression on the majority": (
            np.array(table.classes)[regression(inputs, shares[rows], new).argmax(1)] == labels
        ).mean(),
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
