"""Fits the few numbers that temper the probabilities of votes, and writes them into the package.

    python experiments/benchmarks/fit_tempering.py [DATA_FOLDER]

Run it again after any change to how votes become opinions.
"""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from annotation_sets import load_sets
from scipy.optimize import minimize

import pljax
from pljax.annotators import TEMPERING_FILE, Margins, Tempering, angle, panel_statistics

FULL_WEIGHT = 80  # gold rows; a smaller set counts for less
SMALL_ERROR = 0.05  # as an angle; larger errors count linearly, so that no odd set rules the fit
TAILS = (0.02, 0.98)
REAL_SETS = ("lost", "MSRCv2", "BirdSong")


class Outcome(NamedTuple):
    """What can be seen of a set without its gold labels, and the accuracy that they show."""

    statistics: dict
    accuracy: float
    gold_rows: int


def outcome_of(vote_set):
    """Tempering changes no label, so any will do here."""
    _, results = vote_set.fit(Tempering.shipped())
    (annotations,) = vote_set.table.annotations
    statistics = panel_statistics(annotations.over(list(results.classes)), results.labels)
    rows = vote_set.gold_rows
    accuracy = np.mean(results.classes[results.labels[rows]] == vote_set.gold[rows])
    return Outcome(statistics, accuracy, len(rows))


def fit_coefficients(outcomes):
    statistics = pd.DataFrame([each.statistics for each in outcomes])
    accuracy = angle([each.accuracy for each in outcomes])
    weights = np.minimum([each.gold_rows / FULL_WEIGHT for each in outcomes], 1)

    def loss(coefficients):
        return weights @ np.hypot(statistics.to_numpy() @ coefficients - accuracy, SMALL_ERROR)

    optimum = minimize(loss, np.zeros(statistics.shape[1]))
    return dict(zip(statistics.columns, optimum.x.round(3).tolist(), strict=True))


def fit_margins(expected, accuracy):
    """They span nearly all the errors, since new data strays further than fitted data."""
    low, high = np.quantile(angle(accuracy) - angle(expected), TAILS)
    return Margins(round(max(-float(low), 0), 3), round(max(float(high), 0), 3))


def fit_tempering(outcomes):
    """The shipped tempering, with everything about votes fitted to these outcomes."""
    tempering = Tempering.shipped()._replace(coefficients=fit_coefficients(outcomes))
    expected = [tempering.expected_accuracy(each.statistics) for each in outcomes]
    margins = fit_margins(expected, [each.accuracy for each in outcomes])
    return tempering._replace(vote_margins=margins)


def candidate_set_errors(data_folder):
    """For each table of candidate sets, the accuracy that a fit expects and the one that it has."""
    for folder in sorted((data_folder / "tables").iterdir()):
        fitted = pljax.fit(folder / "train.csv")
        accuracy = (fitted.labels.label == pd.read_csv(folder / "truth.csv").label).mean()
        yield fitted.summary["expected_resolved_accuracy"], accuracy
    for name in REAL_SETS:
        summary = pljax.fit(data_folder / "real" / f"{name}.mat").summary
        yield summary["expected_resolved_accuracy"], summary["resolved_accuracy"]


def main():
    data_folder = Path(sys.argv[1] if sys.argv[1:] else os.environ["PLJAX_DATA_DIR"])
    tempering = fit_tempering([outcome_of(each) for each in load_sets(data_folder)])
    expected, accuracy = zip(*candidate_set_errors(data_folder), strict=True)
    margins = {"votes": tempering.vote_margins, "sets": fit_margins(expected, accuracy)}
    stored = {"coefficients": tempering.coefficients, "margins": margins}
    TEMPERING_FILE.write_text(json.dumps(stored, indent=2) + "\n", "utf-8")
    print(Tempering.shipped())


if __name__ == "__main__":
    main()
