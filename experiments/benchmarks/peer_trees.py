"""The peer: expectation-maximisation on scikit-learn's boosted trees.

python experiments/benchmarks/peer_trees.py train.csv
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier


def em_on_trees(train, test):
    """Fits the rows with one candidate, then three times every candidate, by its posterior."""
    sets = train.candidates.str.get_dummies("|")
    frame = pd.concat([train, test])[train.columns.drop(["id", "candidates"], errors="ignore")]
    for name in frame.select_dtypes(exclude="number"):
        if "date" in name:
            frame[name] = pd.to_datetime(frame[name]).astype("int64")
        else:
            common = frame[name].isin(frame[name][: len(train)].value_counts().index[:200])
            frame[name] = frame[name].where(common).astype("category")
    inputs, mask = frame[: len(train)], sets.to_numpy(float)
    weights = mask * (mask.sum(1, keepdims=True) == 1)
    for _ in range(4):
        rows, labels = weights.nonzero()
        model = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=15, early_stopping=False)
        model.fit(inputs.iloc[rows], labels, weights[rows, labels])
        weights = np.full(mask.shape, 1e-9)
        weights[:, model.classes_] += model.predict_proba(inputs)
        weights = mask * weights / (mask * weights).sum(1, keepdims=True)
    return sets.columns.to_numpy()[model.predict(frame[len(train) :])]


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    em_on_trees(table, table)
