"""A fit in plain words."""

import math
from pathlib import Path

from pljax.fitting import TO_CHECK, VERIFIED, Results


def _percents(bounds: list[float]) -> tuple[str, str]:
    """Rounded outward, so that the words never claim more than the figures."""
    low, high = bounds
    return f"{math.floor(100 * low + 1e-9)}%", f"{math.ceil(100 * high - 1e-9)}%"


def _quoted(argument: str) -> str:
    return f'"{argument}"' if " " in argument else argument


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _truth(results: Results) -> str | None:
    if results.unchecked_accuracy is None:
        return None
    accuracy, rows = results.unchecked_accuracy
    column = results.table.sources["truth"][0]
    which = "unverified row" if results.checks.checked.any() else "row"
    words = (
        f"{accuracy:.0%} of the resolved labels match {column!r}, on the {_counted(rows, which)} "
        "with both annotations and a true label."
    )
    if results.table.sheet is None:
        return words
    return (
        f"{words} To let those rows teach, pass --verified {_quoted(column)}, and add "
        "--random-checks if they were drawn at random."
    )


def _weak_features(results: Results) -> str | None:
    if results.figures["features_informative"] or not results.has_features:
        return None
    if results.p_value is None:
        return "There are too few rows to hold any out, so nothing here is judged or calibrated."
    return (
        "The features tell nothing about the classes: on held-out rows they do no better than "
        f"chance (p = {results.p_value:.2f}). The labels rest on the annotations alone, and the "
        "classifier should not be used."
    )


def _accuracy(results: Results) -> str | None:
    figures = results.figures
    low, high = _percents(figures["expected_accuracy_range"])
    if not len(results.least_sure):
        return "Every annotated row is verified."
    labels = "the resolved labels"
    if not results.labelled.all():
        labels = f"the labels of the {results.labelled.sum():,} annotated rows"
    if "resolved_accuracy_interval" in figures:
        return (
            f"Between {low} and {high} of {labels} are true, judging by "
            f"{_counted(figures['verified_random_rows'], 'verified random row')}."
        )
    if (results.table.truth[results.least_sure] >= 0).all():
        return None
    words = (
        f"Probably {low} to {high} of {labels} are true. That is not measured, but "
        "estimated from other data whose truth is known."
    )
    if results.checks.chosen.any() and not figures["verified_atypical_rows"]:
        words += " If the verified rows were drawn at random, --random-checks lets them measure it."
    return words


def _atypical_checks(results: Results) -> str | None:
    if not (count := results.figures["verified_atypical_rows"]):
        return None
    return (
        f"The rows that you chose to verify ({count:,}) do not look like a sample of the table. "
        "Their labels stand, but they do not weigh the voters or correct the probabilities. If "
        "they were drawn at random, pass --random-checks."
    )


def _sets(results: Results) -> str | None:
    figures = results.figures
    if (basis := figures.get("noise_rate_basis")) is None:
        return None
    rate = figures["noise_rate"]
    low, high = _percents(figures["noise_rate_interval"])
    doubtful = (
        f"Unverified labels that have left their set: {figures['labels_outside_their_set']:,}."
    )
    if basis == "user":
        return f"As you have said, {rate:.0%} of the sets miss the truth."
    if basis == "checks":
        return (
            f"About {rate:.0%} of the sets miss the truth ({low} to {high}), as the verified rows "
            f"show. {doubtful}"
        )
    if basis == "features":
        return (
            f"About {rate:.0%} of the sets miss the truth ({low} to {high}), if noise is why even "
            f"the surest predictions leave them. {doubtful}"
        )
    if basis == "conflict":
        return (
            f"Even the surest votes contradict up to {high} of the sets. Either may be wrong, and "
            "the labels stay in their sets until verified rows or --miss-rate say otherwise."
        )
    bound = "the data cannot say whether any do" if high == "100%" else f"at most {high} do"
    return f"Nothing shows that sets miss the truth: {bound}. No label has left its set."


def _panel(results: Results) -> str | None:
    figures = results.figures
    sentences = []
    if not results.has_features:
        sentences.append("There are no features, so the labels come from the votes alone.")
    if figures["agreement"] is not None:
        sentences.append(
            f"Krippendorff's alpha is {figures['agreement']:.2f}, where 1 is full agreement and 0 "
            "is chance."
        )
    if "independent_voters" in figures:
        worth = "about" if figures["independent_voters_measured"] else "at most about"
        sentences.append(
            f"Where several vote, a row's {round(figures['votes_per_row'], 1):g} votes are worth "
            f"{worth} {figures['independent_voters']:.1f} independent ones."
        )
    kinds = {each.kind for each in results.table.annotations}
    if figures["agreement"] is not None and {"voters", "rules"} <= kinds:
        sentences.append("That leaves out the rules.")
    return " ".join(sentences) or None


def _next_step(results: Results, folder: Path | None) -> str:
    random = len(results.random_rows)
    if not random and not len(results.unsure_rows):
        return "No row is left to check."
    names = [VERIFIED, TO_CHECK] if results.checks.checked.any() else [TO_CHECK]
    files = " ".join(_quoted(str((folder or Path()) / name)) for name in names)
    words = (
        f"Next: fill in the column verified of {TO_CHECK}, and fit again with --verified {files}. "
        "Its rows teach the model"
    )
    return f"{words}, and the random ones measure the accuracy." if random else f"{words}."


def verdict(results: Results, folder: Path | None) -> list[str]:
    """What is measured comes first, and the next step last. `folder` will hold the files."""
    topics = (_truth, _weak_features, _accuracy, _atypical_checks, _sets, _panel)
    findings = [words for topic in topics if (words := topic(results))]
    return [*findings, _next_step(results, folder)]


def notes(results: Results) -> list[str]:
    return results.table.notes + [
        f"{name!r} has {count} values that lie absurdly far from the rest. They are capped; if "
        "they mean 'unknown', leave those cells empty."
        for name, count in results.wild_cells.items()
    ]
