"""Features and annotations in; a classifier and each row's posterior out."""

import dataclasses
import warnings
from typing import Any, NamedTuple

import numpy as np

from pljax._progress import Progress, silent
from pljax.errors import InputError, InputWarning
from pljax.features import Extractor, Inputs
from pljax.fitting._classifier import Calibration, Classifier, ballots_of
from pljax.fitting._verified import Verified, sharpness
from pljax.learners import (
    LEARNERS,
    Course,
    Learner,
    Learnt,
    NetworkSettings,
    Sets,
    Voters,
    folds_of,
    groups_of,
    learn,
    log_softmax,
    softmax,
)
from pljax.tables import Annotations

_MOST_CALIBRATION_ROWS = 20_000
_LEAST_OVERLAP = 0.1  # the share of rows with several votes from which voters can be judged
ALONE = ("kernel", "trees", "logistic")


class Options(NamedTuple):
    """`network` has the `NetworkSettings` that were given, and `held_out` its share of rows."""

    loss: Any = "auto"
    network: dict[str, Any] = {}  # noqa: RUF012
    miss_rate: float | str = "auto"
    encoder: str | None = None
    seed: int = 0
    held_out: float = 0.1


@dataclasses.dataclass(eq=False)
class Resolved:
    """Attributes:
    posterior: ``[rows, k]``. Verified rows have their label.
    unchecked: the same for the random sample before its labels were seen.
    teaching: the rows that taught.
    history: a network's curves.
    """

    classifier: Classifier
    learnt: Learnt
    inputs: Inputs
    posterior: np.ndarray
    unchecked: np.ndarray
    teaching: np.ndarray
    history: dict[str, list[float]]

    def held_out_scores(self, candidates: np.ndarray) -> dict[str, float]:
        """As `pljax.metrics` defines them, but without the wait for JAX."""
        if not (rows := self.learnt.held_out & candidates.any(1)).any():
            return {}
        p, sets = softmax(self.learnt.logits[rows]), candidates[rows]
        covered = sets[np.arange(len(p)), p.argmax(1)]
        return {
            "covering_rate": float(covered.mean()),
            "approximated_accuracy": float((covered * p.max(1) / (p * sets).sum(1)).mean()),
            "baseline_covering_rate": float(sets.mean(0).max()),
        }


def _teaching_rows(said: Annotations) -> np.ndarray:
    sizes, classes = said.candidates.sum(1), len(said.classes)
    if not sizes.any():
        raise InputError("No row has a candidate, so there is nothing to learn from.")
    if classes < 2:
        raise InputError("There is only 1 class. A classifier needs at least two.")
    if said.votes is None and (sizes[sizes > 0] == classes).all():
        raise InputError("Every set holds all classes, so there is nothing to learn from.")
    return (sizes > 0) & ((sizes < classes) | (said.votes is not None))


def _noise_model(said: Annotations, miss_rate: float | str) -> Sets | Voters:
    if miss_rate != "auto" and not (isinstance(miss_rate, int | float) and 0 <= miss_rate < 1):
        raise InputError(f"--miss-rate must be auto, or a share in [0, 1), not {miss_rate!r}.")
    if said.votes is not None:
        cast = ballots_of(said, said.votes.voter, len(said.voters or [""]))
        totals = cast.sum(1)
        # Single votes cannot be checked against each other, so they are sets that may be noisy.
        if said.layout == "rules" or (totals[totals > 0] > 1.5).mean() >= _LEAST_OVERLAP:
            if miss_rate != "auto":
                raise InputError("--miss-rate is for sets. Drop it, or pass --layout sets.")
            return (Voters.rules if said.layout == "rules" else Voters.people)(
                cast, len(said.classes)
            )
    return (
        Sets(said.candidates)
        if miss_rate == "auto"
        else Sets(said.candidates, float(miss_rate), True)
    )


def _learners(
    inputs: Inputs, classes: int, options: Options, network: NetworkSettings
) -> dict[str, Learner]:
    every = LEARNERS | {"network": LEARNERS["network"]._replace(fit=network.fit)}
    if options.loss in ALONE:
        if options.network:
            raise InputError(
                f"The {options.loss} learner takes no {next(iter(options.network))}. "
                "Drop it, or name a method."
            )
        if not (
            inputs.blocks.keys() & {"table"}
            if options.loss == "trees"
            else inputs.blocks.keys() - {"images"}
        ):
            raise InputError(f"--loss {options.loss} cannot use these features. Drop it.")
        suited = [
            name
            for name in every
            if name.endswith(options.loss) and every[name].suits(inputs, classes)
        ]
        return {name: every[name] for name in suited or [options.loss]}
    if options.loss != "auto" or options.network:
        if not inputs.blocks:
            raise InputError("A network needs features, and there are none. Drop --loss.")
        return {"network": every["network"]}
    return {name: learner for name, learner in every.items() if learner.suits(inputs, classes)}


def resolve(
    features: Any,
    kinds: dict[str, str],
    said: Annotations,
    options: Options,
    *,
    weights: Any = None,
    groups: np.ndarray | None = None,
    verified: Verified | None = None,
    progress: Progress = silent,
) -> Resolved:
    """`features` and `kinds` are as in `Table`."""
    rows, k = said.candidates.shape
    verified = verified or Verified.none(rows)
    if not 0 <= options.seed < 2**31:
        raise InputError(f"--seed must lie in [0, 2^31), but is {options.seed}.")
    weights = np.ones(rows) if weights is None else np.asarray(weights, float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must be {rows} numbers, one for each row, none negative.")
    weights = weights * (_teaching_rows(said) | (verified.teaching >= 0))
    if not (teaching := weights > 0).any():
        raise InputError("Every row with a candidate has a weight of zero. Raise some.")
    noise = _noise_model(said, options.miss_rate)
    extractor = Extractor.of(features, kinds, teaching, options.encoder)
    inputs = extractor(features, progress)
    network = NetworkSettings(
        **({} if options.loss == "auto" else {"method": options.loss}) | options.network
    )
    if "picture" in kinds.values() and inputs.images is not None:
        network.model = network.model or "lenet"
        message = (
            f"Without an encoder, a small network learns from {inputs.images.shape[1]} pixels a "
            "side. On photographs, --encoder facebook/dinov2-small is far more accurate."
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    learners, groups = _learners(inputs, k, options, network), groups_of(inputs, groups)
    # A network is too costly to train five times.
    folds = folds_of(
        groups, teaching, options.seed, options.held_out if [*learners] == ["network"] else None
    )
    weights = (weights / weights[teaching].mean()).astype(np.float32)
    course = Course(
        learners, inputs, weights, verified.teaching, folds, groups, options.seed, progress
    )
    learnt = learn(course, noise)

    joint, sample = log_softmax(learnt.logits + learnt.log_likelihood), verified.random
    posterior = softmax(joint * sharpness(joint[sample], verified.labels[sample]))
    unchecked = posterior[sample]
    posterior[verified.labels >= 0] = np.eye(k)[verified.labels[verified.labels >= 0]]
    unseen = sample & (learnt.held_out | ~teaching)
    kept = np.random.default_rng(options.seed).permutation(np.flatnonzero(learnt.held_out))
    kept = np.union1d(kept[:_MOST_CALIBRATION_ROWS], np.flatnonzero(unseen))
    checked = (verified.labels[kept, None] == np.arange(k)) & sample[kept, None]
    classifier = Classifier(
        said.classes,
        extractor,
        learnt.ensemble,
        Calibration(learnt.logits[kept], said.candidates[kept], posterior[kept], checked),
        noise=learnt.noise.parameters(),
        voters=said.voters,
        sharpness=sharpness(learnt.logits[unseen], verified.labels[unseen]),
    )
    return Resolved(classifier, learnt, inputs, posterior, unchecked, teaching, network.history)
