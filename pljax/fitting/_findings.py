"""What a fit has found out about a user's rows."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pljax._progress import Progress
from pljax.errors import InputError
from pljax.features import Scaler, relevance
from pljax.fitting._classifier import ballots_of
from pljax.fitting._pipeline import ALONE, Options, Resolved, resolve
from pljax.fitting._verified import Verified, accuracy_interval, read_verified
from pljax.learners import Sets, Voters, softmax
from pljax.tables import Annotations, Table

SIGNIFICANCE = 0.01
RANDOM_ROWS, UNSURE_ROWS = 100, 50
_SAMPLE = 20_000
_ROWS_TO_PART = 20  # for each class; a rule of thumb


@dataclasses.dataclass(eq=False)
class Findings:
    """`said` has the classifier's classes: one that only the truth knows must not shape it."""

    table: Table
    said: Annotations
    verified: Verified
    resolved: Resolved
    seed: int

    def __post_init__(self) -> None:
        posterior, self.labelled = self.resolved.posterior, self.said.candidates.any(1)
        self.classes = np.array(self.said.classes)
        self.labels, self.probability = posterior.argmax(1), posterior.max(1)
        self.miss = np.where(self.labelled, (posterior * ~self.said.candidates).sum(1), np.nan)
        self.open = self.labelled & (self.verified.labels < 0)
        self.doubtful = self.open & (self.miss > 0.5)
        self.by_voters = not isinstance(self.resolved.learnt.noise, Sets)
        self.informative = self.resolved.learnt.p_value < SIGNIFICANCE

    def accuracies(self) -> dict[str, tuple[float, int]]:
        """Against the true labels, each with its number of rows."""
        truth, learnt = self.table.truth, self.resolved.learnt
        place = np.array([(*self.table.classes, name).index(name) for name in self.said.classes])
        judged = {
            "resolved_accuracy": (self.labels, self.labelled),
            "held_out_accuracy": (learnt.logits.argmax(1), learnt.held_out),
            "unseen_accuracy": (self.labels, ~self.labelled),
        }
        return {
            name: (float((place[labels] == truth)[known].mean()), int(known.sum()))
            for name, (labels, rows) in judged.items()
            if (known := rows & (truth >= 0)).any()
        }

    def _noise(self) -> dict[str, Any]:
        noise = self.resolved.learnt.noise
        if not self.by_voters:
            bounded = self.informative or noise.fixed
            return {
                "noise_rate": noise.miss_rate,
                "noise_rate_interval": [*noise.interval] if bounded else [0.0, 1.0],
            }
        miss = self.miss[self.labelled]
        rate, spread = (
            float(miss.mean()),
            1.96 * float(np.sqrt((miss * (1 - miss)).sum())) / len(miss),
        )
        return {
            "noise_rate": rate,
            "noise_rate_interval": [max(rate - spread, 0.0), min(rate + spread, 1.0)],
        }

    def _audit(self) -> dict[str, Any]:
        truth, random = self.verified
        if not (sample := random & self.labelled).any():
            return {}
        learnt, taught = self.resolved.learnt, self.labelled & (self.verified.teaching >= 0)
        errors = int((self.resolved.unchecked.argmax(1) != truth[random])[sample[random]].sum())
        before = (learnt.logits[taught] + learnt.noise.log_likelihood[taught]).argmax(1)
        counts = (
            int(sample.sum()),
            int(self.labelled.sum()),
            errors + int((before != truth[taught]).sum()),
        )
        return {
            "resolved_accuracy_interval": [*accuracy_interval(errors, *counts)],
            "verified_random_rows": counts[0],
            "verified_outside_their_set": int((self.miss[sample] > 0.5).sum()),
        }

    @functools.cached_property
    def figures(self) -> dict[str, Any]:
        table, learnt = self.table, self.resolved.learnt
        found = self._noise() | {
            "doubtful_rows": int(self.doubtful.sum()),
            "expected_resolved_accuracy": float(self.probability[self.labelled].mean()),
            "features_informative": self.informative,
            "learners": learnt.shares,
            "verified_rows": int((self.verified.labels >= 0).sum()),
        }
        if (known := np.flatnonzero(table.labelled & (table.truth >= 0))).size:
            found["true_noise_rate"] = float(1 - table.candidates[known, table.truth[known]].mean())
        found |= self.resolved.held_out_scores(self.said.candidates) | self._audit()
        return found | {name: value for name, (value, _) in self.accuracies().items()}

    def acceptable(self, accuracy: float) -> tuple[int, float]:
        """How many of the surest rows are expected to reach it, and their lowest probability."""
        ranked = np.sort(self.probability[self.labelled])[::-1]
        count = int((ranked.cumsum() >= accuracy * np.arange(1, len(ranked) + 1)).sum())
        return count, float(ranked[max(count - 1, 0)])

    def confusions(self, most: int) -> list[dict[str, Any]]:
        """The pairs of classes between which most labels are in doubt, with some such rows."""
        posterior, sets = self.resolved.posterior * self.open[:, None], self.said.candidates
        known = np.where(self.verified.labels[:, None] >= 0, self.resolved.posterior > 0.5, sets)
        known = known.astype(np.float32)
        doubt, both = np.triu(posterior.T @ posterior, 1), known.T @ known
        apart = (both.diagonal()[:, None] - both).astype(int)
        # Nothing says that the model's own choice between constant companions is right.
        doubt = np.where(np.triu((apart == 0) & (apart.T == 0), 1), both / 4, doubt)
        pairs = zip(
            *np.unravel_index(np.argsort(-doubt, axis=None)[:most], doubt.shape), strict=True
        )
        return [
            {
                "classes": self.classes[[a, b]].tolist(),
                "mistakes": round(2 * float(doubt[a, b])),
                "inseparable": not apart[a, b] and not apart[b, a],
                "checks": 2
                * sum(max(0, _ROWS_TO_PART - int(n)) for n in (apart[a, b], apart[b, a])),
                "rows": np.argsort(-posterior[:, a] * posterior[:, b])[:3],
            }
            for a, b in pairs
            if doubt[a, b] >= max(1, self.labelled.sum() / 500)
        ]

    def signal(self, most: int) -> list[tuple[str, float]]:
        """The columns that tell most alone, by the share of their variance between classes."""
        rows = np.flatnonzero(self.resolved.teaching)
        rows = rows[:: len(rows) // _SAMPLE + 1]
        inputs = self.resolved.inputs.take(rows)
        scaler, names = Scaler.of(inputs), self.resolved.classifier.extractor.names()
        names = names or [f"column {index + 1}" for index in range(inputs.table.shape[1])]
        # From the annotations alone: resolved labels would credit whatever the model has used.
        share, p_value = relevance(
            scaler(inputs), softmax(self.resolved.learnt.log_likelihood[rows])
        )
        best: dict[str, float] = {}
        for index in np.argsort(-share):
            if p_value[index] * len(share) < SIGNIFICANCE and (
                column := scaler.columns(inputs)[index]
            ) < len(names):
                best.setdefault(names[column], float(share[index]))
            if len(best) == most:
                break
        return list(best.items())

    @functools.cached_property
    def wild_cells(self) -> dict[str, int]:
        """By column, the numbers that lie absurdly far out, as a code for "unknown" does."""
        found = {}
        for name in (name for name, kind in self.table.kinds.items() if kind == "number"):
            if (values := self.table.features[name].dropna().to_numpy()).size:
                low, high = np.quantile(values[:_SAMPLE], [0.02, 0.98])
                far = np.maximum(low - values, values - high) > 100 * (high - low)
                found[name] = int(far.sum()) if high > low else 0
        return {name: count for name, count in found.items() if count}

    @functools.cached_property
    def voters(self) -> list[dict[str, Any]]:
        """Each one's agreement with the posterior, the least accurate first."""
        if self.said.votes is None or not self.said.voters:
            return []
        posterior, k = self.resolved.posterior, len(self.classes)
        cast = ballots_of(self.said, self.said.votes.voter, len(self.said.voters)).tocsc()
        named, right = Voters(cast, k, np.zeros(0)).tallies(posterior)
        found = []
        for index in np.flatnonzero(named.sum(1)):
            votes, table = named[index].sum(), cast[:, index * k : (index + 1) * k].T @ posterior
            accuracy, by_chance = right[index].sum() / votes, named[index] @ table.sum(0) / votes**2
            slip = np.unravel_index((table * (1 - np.eye(k))).argmax(), table.shape)
            margin = 2 * np.sqrt(by_chance * (1 - by_chance) / votes)
            found.append(
                {
                    "voter": self.said.voters[index],
                    "votes": round(votes),
                    "accuracy": round(float(accuracy), 4),
                    # A rule names one class, so its votes always look like chance.
                    "guesses": int(
                        self.said.layout != "rules"
                        and votes >= 20
                        and accuracy < by_chance + margin
                    ),
                    "confusion": "{} for {}".format(*self.classes[list(slip)])
                    if slip[0] != slip[1] and table[slip] >= 2
                    else "",
                }
            )
        return sorted(found, key=lambda voter: voter["accuracy"])

    def least_sure(self) -> np.ndarray:
        """The rows that nobody has verified: the doubtful ones, then by their probability."""
        order = np.argsort(np.where(self.doubtful, -self.miss, self.probability), kind="stable")
        return order[self.open[order]]

    def to_check(self) -> tuple[np.ndarray, np.ndarray]:
        """A random sample, and the unsure rows, which take turns by the two classes in doubt."""
        shuffled = np.random.default_rng([self.seed, len(self.labels)]).permutation(
            len(self.labels)
        )
        wanted = min(RANDOM_ROWS, self.labelled.sum() // 2) - self.verified.random.sum()
        random = shuffled[self.open[shuffled]][: max(wanted, 0)]
        unsure = self.least_sure()
        unsure = unsure[~np.isin(unsure, random)][: 3 * UNSURE_ROWS]
        pairs = np.sort(np.argsort(-self.resolved.posterior[unsure])[:, :2])
        turn = (
            np.tril((pairs[:, None] == pairs).all(-1)).sum(1)
            + 1000 * (self.probability[unsure] > 0.9) * ~self.doubtful[unsure]
        )
        return np.sort(random), unsure[np.argsort(turn, kind="stable")[:UNSURE_ROWS]]


def findings_of(
    table: Table, options: Options, verified: Sequence[Any], weights: Any, progress: Progress
) -> Findings:
    table.require_candidates()
    if isinstance(options.loss, str) and options.loss not in ("auto", *ALONE):
        from pljax.methods import needs_truth

        if needs_truth(options.loss) and table.candidates.sum(1).max() > 1:
            raise InputError(f"fit never trains on the truth. Drop --loss {options.loss}.")
    offered = [
        name
        for name, used in zip(table.classes, np.any(table.candidates, 0).tolist(), strict=True)
        if used
    ]
    checked, classes = read_verified(verified, table, offered)
    said = table.annotations.over(classes)
    resolved = resolve(
        table.features,
        table.kinds,
        said,
        options,
        weights=weights,
        groups=table.groups,
        verified=checked,
        progress=progress,
    )
    resolved.classifier.reading = table.reading() | {"classes": classes}
    return Findings(table, said, checked, resolved, options.seed)
