"""A fit in plain words."""

import math

from pljax.fitting import Results


def _percents(bounds: list[float]) -> tuple[str, str]:
    """Rounded outward, so that the words never claim more than the figures."""
    low, high = bounds
    return f"{math.floor(100 * low + 1e-9)}%", f"{math.ceil(100 * high - 1e-9)}%"


def _truth(results: Results) -> str | None:
    if results.unchecked_accuracy is None:
        return None
    accuracy, rows = results.unchecked_accuracy
    column = results.table.sources["truth"][0]
    words = (
        f"{accuracy:.0%} of the resolved labels match {column!r}, on the {rows:,} rows that have it"
    )
    words += " and are not verified." if results.checks.checked.any() else "."
    if results.table.sheet is None:
        return words
    flag = f'"{column}"' if " " in column else column
    return (
        f"{words} To let those rows teach, pass --verified {flag}, and add --random-checks if "
        "they were drawn at random."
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
        return None
    if "resolved_accuracy_interval" in figures:
        return (
            f"Between {low} and {high} of the resolved labels are true, judging by "
            f"{figures['verified_random_rows']:,} random rows that were verified."
        )
    if (results.table.truth[results.least_sure] >= 0).all():
        return None
    words = (
        f"Probably {low} to {high} of all the resolved labels are true. That is not measured, but "
        "estimated from other data whose truth is known."
    )
    if results.checks.chosen.any():
        words += " If the verified rows were drawn at random, --random-checks lets them measure it."
    return words


def _sets(results: Results) -> str | None:
    figures = results.figures
    basis = figures.get("noise_rate_basis")
    rate = figures["noise_rate"]
    low, high = _percents(figures["noise_rate_interval"])
    doubtful = f"Unverified labels that have left their set: {figures['doubtful_rows']:,}."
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
    if basis == "none":
        bound = "the data cannot say whether any do" if high == "100%" else f"at most {high} do"
        return f"Nothing shows that sets miss the truth: {bound}. No label has left its set."
    return None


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
    if figures.get("independent_voters") is not None:
        sentences.append(
            f"Since voters share mistakes, a row's {figures['votes_per_row']:.1f} votes are worth "
            f"about {figures['independent_voters']:.1f} independent ones."
        )
    return " ".join(sentences) or None


def _next_step(results: Results) -> str:
    random = len(results.random_rows)
    unsure = len(results.unsure_rows)
    if not random and not unsure:
        return "No row is left to check."
    files = "verified.csv to-check.csv" if results.checks.checked.any() else "to-check.csv"
    use = f"Its {unsure} unsure rows teach the model."
    if random:
        use = f"All its rows teach the model, and the {random} random ones measure the accuracy."
    return (
        "Next: fill in the column verified of to-check.csv, and fit again with --verified "
        f"{files}. {use}"
    )


def verdict(results: Results) -> list[str]:
    """What is measured comes first, and the next step last."""
    topics = (_truth, _weak_features, _accuracy, _sets, _panel, _next_step)
    return [words for topic in topics if (words := topic(results))]


def notes(results: Results) -> list[str]:
    return results.table.notes + [
        f"{name!r} has {count} values that lie absurdly far from the rest. They are capped; if "
        "they mean 'unknown', leave those cells empty."
        for name, count in results.wild_cells.items()
    ]
