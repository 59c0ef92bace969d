"""How many labels hang on each voter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pljax.fitting._classifier import Classifier
from pljax.tables import Annotations


def labels_changed_without(
    panel: Annotations,
    annotations: Sequence[Annotations],
    classifier: Classifier,
    logits: np.ndarray,
    open_rows: np.ndarray,
) -> dict[str, int]:
    """For each voter of the `panel`, the open rows whose label would differ without their votes.

    Nothing is fitted again. Each pass takes one voter out of every row, so a crowd of thousands
    needs only as many passes as a row has votes.
    """
    labels = classifier.resolve(annotations, logits).argmax(1)
    votes = pd.DataFrame({"row": panel.votes.row, "voter": panel.votes.voter}).drop_duplicates()
    votes = votes[open_rows[votes.row]]
    changed = np.zeros(len(panel.voters), int)
    for _, left_out in votes.groupby(votes.groupby("row").cumcount()):
        rows = left_out.row.to_numpy()
        voters = left_out.voter.to_numpy()
        own = panel.take(rows)
        without = own.with_votes(own.votes.take(own.votes.voter != voters[own.votes.row]))
        others = [each.take(rows) for each in annotations if each is not panel]
        differs = classifier.resolve([without, *others], logits[rows]).argmax(1) != labels[rows]
        changed += np.bincount(voters[differs], minlength=len(changed))
    return dict(zip(panel.voters, changed.tolist(), strict=True))
