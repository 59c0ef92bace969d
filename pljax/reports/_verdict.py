"""A fit in plain words."""

from pljax.fitting import Findings


def _features(found: Findings) -> list[str]:
    if found.informative:
        return []
    if not found.resolved.inputs.blocks:
        return ["There are no features, so the labels come from the votes alone."]
    if not found.resolved.learnt.held_out.any():
        return ["There are too few rows to hold any out, so nothing here is judged or calibrated."]
    return [
        "The features tell nothing about the classes: on held-out rows they do no better than "
        f"chance (p = {found.resolved.learnt.p_value:.2f}). The labels rest on the annotations "
        "alone, and the classifier should not be used."
    ]


def _accuracy(found: Findings) -> str:
    figures = found.figures
    if interval := figures.get("resolved_accuracy_interval"):
        return (
            f"Between {interval[0]:.0%} and {interval[1]:.0%} of the resolved labels are true, "
            f"judging by {figures['verified_random_rows']} random rows that were verified."
        )
    caveat = {
        "sets": "It assumes that candidates come about independently of the features",
        "rules": "Rules share their mistakes, so it can be far too high",
    }.get(found.said.layout, "It assumes that voters err independently, so it is often too high")
    return (
        f"The model expects {figures['expected_resolved_accuracy']:.0%} of the resolved labels to "
        f"be true. That is not measured. {caveat}."
    )


def _noise(found: Findings) -> str:
    figures = found.figures
    rate, (low, high) = figures["noise_rate"], figures["noise_rate_interval"]
    if found.by_voters:
        words = f"In about {rate:.0%} of the rows, no vote names the true class."
    elif found.resolved.learnt.noise.fixed:
        words = f"As you have said, {rate:.0%} of the sets miss the truth."
    elif rate:
        words = (
            f"About {rate:.0%} of the sets miss the truth ({low:.0%} to {high:.0%}), if noise is "
            f"why even the surest predictions leave them. "
            f"{figures['doubtful_rows']:,} rows are doubtful."
        )
    elif outside := figures.get("verified_outside_their_set"):
        share = outside / figures["verified_random_rows"]
        words = (
            f"{outside} of the verified random rows lie outside their sets. To let other labels "
            f"leave theirs, fit again with --miss-rate {share:.2f}."
        )
    else:
        bound = f"at most {high:.0%} do" if high < 1 else "the data cannot say whether any do"
        words = f"Nothing shows that sets miss the truth: {bound}. No label has left its set."
    return words


def _next_step(found: Findings) -> str:
    random, unsure = found.to_check()
    if len(random) + len(unsure) == 0:
        return "Every row is verified."
    files = "verified.csv to-check.csv" if found.figures["verified_rows"] else "to-check.csv"
    measure = (
        f"Its {len(random)} random rows measure the accuracy, and its" if len(random) else "Its"
    )
    return (
        f"Next: fill in the column verified of to-check.csv, and fit again with --verified "
        f"{files}. {measure} {len(unsure)} unsure rows teach the model."
    )


def verdict(found: Findings) -> list[str]:
    """The most important first, and the next step last."""
    return [*_features(found), _accuracy(found), _noise(found), _next_step(found)]


def notes(found: Findings) -> list[str]:
    return found.table.notes + [
        f"{name!r} has {count} values that lie absurdly far from the rest. They are capped; if "
        "they mean 'unknown', leave those cells empty."
        for name, count in found.wild_cells.items()
    ]
