"""A user's table in, and one flat record of results out. Reports need nothing else."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pljax import audit
from pljax._progress import Progress, silent
from pljax.annotators import VoterRecord
from pljax.errors import InputError
from pljax.fitting import _accuracy, _diagnostics
from pljax.fitting._accuracy import Measured
from pljax.fitting._classifier import Classifier
from pljax.fitting._diagnostics import ConfusedPair
from pljax.fitting._influence import labels_changed_without
from pljax.fitting._pipeline import Fit, Options, fit_rows
from pljax.learners import ALONE
from pljax.pooling import softmax
from pljax.tables import Annotations, Checks, Table, all_candidates, labelled_rows

_RANDOM_ROWS = 100
_UNSURE_ROWS = 50


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Results:
    """What a fit has found out about a user's rows. The arrays have one entry for each row.

    Attributes:
      classes: the classifier's. One that only the truth knows is not among them.
      labels: indices into `classes`.
      miss_probability: that no set and no vote names the truth; NaN in a row without any.
      doubtful: that is more likely than not.
      least_sure: the annotated rows that nobody has checked, the most doubtful first.
      random_rows: to check next, as are the `unsure_rows`.
      figures: by their names in ``fit --json``.
      accuracies: against the true labels, by the names of those figures.
      unchecked_accuracy: that of the resolved labels against them, without the checked rows.
      p_value: against the hypothesis that the features tell nothing; None if nothing is held out.
      voters: the least accurate first.
    """

    table: Table
    classes: np.ndarray
    candidates: np.ndarray
    checks: Checks
    labels: np.ndarray
    probability: np.ndarray
    miss_probability: np.ndarray
    doubtful: np.ndarray
    least_sure: np.ndarray
    random_rows: np.ndarray
    unsure_rows: np.ndarray
    figures: dict[str, Any]
    accuracies: dict[str, Measured]
    unchecked_accuracy: Measured | None
    has_features: bool
    p_value: float | None
    voters: list[VoterRecord]
    labels_changed_without: dict[str, int]
    confused_pairs: list[ConfusedPair]
    telling_columns: dict[str, float]
    wild_cells: dict[str, int]

    @property
    def labelled(self) -> np.ndarray:
        return labelled_rows(self.candidates)


def fit_table(
    table: Table,
    classes: list[str],
    checks: Checks,
    options: Options,
    sample_weight: ArrayLike | None = None,
    progress: Progress = silent,
) -> tuple[Classifier, Results]:
    """The labels of `checks` are indices into `classes`."""
    _refuse_training_on_truth(table, options.loss)
    annotations = [each.over(classes) for each in table.annotations]
    fit = fit_rows(
        table.features,
        table.kinds,
        annotations,
        options,
        checks=checks,
        sample_weight=sample_weight,
        groups=table.groups,
        progress=progress,
    )
    classifier = dataclasses.replace(fit.classifier, reading=table.reading() | {"classes": classes})
    return classifier, _results(table, annotations, checks, fit, options.seed)


def held_out_scores(fit: Fit, candidates: np.ndarray) -> dict[str, float]:
    """As `pljax.metrics` defines them, but without the wait for JAX."""
    rows = fit.held_out & candidates.any(1)
    if not rows.any():
        return {}
    probabilities = softmax(fit.logits[rows].astype(float))
    sets = candidates[rows]
    covered = sets[np.arange(len(sets)), probabilities.argmax(1)]
    within_set = probabilities.max(1) / (probabilities * sets).sum(1)
    return {
        "covering_rate": float(covered.mean()),
        "approximated_accuracy": float((covered * within_set).mean()),
        "baseline_covering_rate": float(sets.mean(0).max()),
    }


def _refuse_training_on_truth(table: Table, loss: object) -> None:
    if not isinstance(loss, str) or loss == "auto" or loss in ALONE:
        return
    from pljax.methods import needs_truth

    if needs_truth(loss) and table.candidates.sum(1).max() > 1:
        raise InputError(f"fit never trains on the truth. Drop --loss {loss}.")


def _truth(table: Table, classes: list[str]) -> np.ndarray:
    """As indices into `classes`: k for a class that they lack, and -1 where it is unknown."""
    places = {name: index for index, name in enumerate(classes)}
    moved = np.array([places.get(name, len(classes)) for name in table.classes])
    return np.where(table.truth >= 0, moved[table.truth], -1)


def _accuracies(
    fit: Fit, truth: np.ndarray, labelled: np.ndarray, checks: Checks
) -> dict[str, Measured]:
    if checks.checked[truth >= 0].all():
        return {}  # the labels would only be compared with themselves
    labels = fit.probabilities.argmax(1)
    predicted = fit.classifier.log_probabilities(fit.logits).argmax(1)
    accuracies = {
        "resolved_accuracy": _accuracy.against_truth(labels, truth, labelled),
        "held_out_accuracy": _accuracy.against_truth(predicted, truth, fit.held_out),
        "unseen_accuracy": _accuracy.against_truth(labels, truth, ~labelled & ~checks.checked),
    }
    return {name: each for name, each in accuracies.items() if each is not None}


def _figures(fit: Fit, candidates: np.ndarray, checks: Checks, truth: np.ndarray) -> dict[str, Any]:
    labelled = labelled_rows(candidates)
    figures: dict[str, Any] = {"agreement": None}
    for account in reversed(fit.accounts.values()):  # where two give a figure, the first stands
        figures |= account.figures
    figures |= {
        "expected_resolved_accuracy": float(fit.probabilities[labelled].max(1).mean()),
        "expected_accuracy_range": list(_accuracy.expected_range(fit, labelled, checks)),
        "features_informative": fit.informative,
        "learners": fit.shares,
        "verified_rows": int(checks.checked.sum()),
        "verified_atypical_rows": fit.atypical_checks,
    }
    figures |= held_out_scores(fit, candidates)

    if interval := _accuracy.measured_interval(fit, labelled, checks, truth):
        sample = np.flatnonzero(checks.random & labelled)
        figures |= {
            "expected_accuracy_range": list(interval),
            "resolved_accuracy_interval": list(interval),
            "verified_random_rows": len(sample),
            "verified_outside_their_set": int((~candidates[sample, checks.labels[sample]]).sum()),
        }
    known = labelled & (truth >= 0)
    if known.any():
        named = candidates[known] & (truth[known, None] == np.arange(candidates.shape[1]))
        figures["true_noise_rate"] = float(1 - named.any(1).mean())
    return figures


def _results(
    table: Table, annotations: list[Annotations], checks: Checks, fit: Fit, seed: int
) -> Results:
    classifier = fit.classifier
    candidates = all_candidates(annotations)
    labelled = labelled_rows(candidates)
    open_rows = labelled & ~checks.checked
    truth = _truth(table, classifier.classes)

    labels = fit.probabilities.argmax(1)
    probability = fit.probabilities.max(1)
    miss_probability = np.where(labelled, (fit.probabilities * ~candidates).sum(1), np.nan)
    doubtful = open_rows & (miss_probability > 0.5) & ~candidates[np.arange(len(labels)), labels]
    least_sure = np.argsort(np.where(doubtful, -miss_probability, probability), kind="stable")
    least_sure = least_sure[open_rows[least_sure]]

    unknown = open_rows & (truth < 0)
    wanted = min(_RANDOM_ROWS, labelled.sum() // 2) - checks.random.sum()
    random_rows = audit.draw_random_rows(unknown, max(wanted, 0), seed)
    unknown[random_rows] = False
    ranked = least_sure[unknown[least_sure]]
    unsure_rows = audit.pick_unsure_rows(ranked, fit.probabilities, doubtful, _UNSURE_ROWS)

    voters = [voter for account in fit.accounts.values() for voter in account.voters]
    voters.sort(key=lambda voter: voter.agreement if voter.accuracy is None else voter.accuracy)
    changed: dict[str, int] = {}
    if panels := [each for each in annotations if each.voters]:
        logits = classifier.recall(fit.inputs, annotations, fit.logits)
        for panel in panels:
            changed |= labels_changed_without(panel, annotations, classifier, logits, open_rows)

    accuracies = _accuracies(fit, truth, labelled, checks)
    figures = _figures(fit, candidates, checks, truth)
    figures["doubtful_rows"] = int(doubtful.sum())
    figures |= {name: each.accuracy for name, each in accuracies.items()}
    return Results(
        table=table,
        classes=np.array(classifier.classes),
        candidates=candidates,
        checks=checks,
        labels=labels,
        probability=probability,
        miss_probability=miss_probability,
        doubtful=doubtful,
        least_sure=least_sure,
        random_rows=random_rows,
        unsure_rows=unsure_rows,
        figures=figures,
        accuracies=accuracies,
        unchecked_accuracy=_accuracy.against_truth(labels, truth, open_rows),
        has_features=bool(fit.inputs.blocks),
        p_value=fit.p_value if fit.held_out.any() else None,
        voters=voters,
        labels_changed_without=changed,
        confused_pairs=_diagnostics.confused_pairs(fit, candidates, checks.checked),
        telling_columns=_diagnostics.telling_columns(fit),
        wild_cells=_diagnostics.wild_cells(table),
    )
