"""The one training step, for a stack of runs on one device's part of a batch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from pljax import augment
from pljax.errors import InputError
from pljax.methods import MethodState, Objective, Params, Rows, Step
from pljax.models import Outputs, Training
from pljax.training._program import Program, Settings, Trained, TrainState, over_runs
from pljax.training._run import Stream
from pljax.training._views import epoch_key, view


class Batch(NamedTuple):
    inputs: jax.Array  # as stored
    rows: jax.Array  # -1 for padding
    candidates: jax.Array
    states: tuple[MethodState, ...]  # one per group
    places: jax.Array  # these two are `Rows`'s
    order: jax.Array
    step: jax.Array


class _Trial(NamedTuple):
    """What the runs of one seed share. Under mixup, `mixed` stands in for the first view."""

    seed: jax.Array
    rows: jax.Array
    views: dict[str, jax.Array]
    mixed: jax.Array
    mixing: tuple[jax.Array, jax.Array] | None  # the own share, and the partners


class _Context(NamedTuple):
    program: Program
    settings: Settings
    batch: Batch

    def key(self, seed: jax.Array, stream: Stream) -> jax.Array:
        return jax.random.fold_in(epoch_key(seed, stream, self.settings.epoch), self.batch.step)

    def rows(self, numbers: jax.Array) -> Rows:
        return Rows(numbers >= 0, self.batch.places, self.batch.order, self.program.axis)

    def trial(self, seed: jax.Array, numbers: jax.Array, inputs: jax.Array) -> _Trial:
        plan = self.program.augmentation
        views = {
            f"{number} {kind}": view(plan, self.settings, number, kind, inputs, numbers, seed)
            for objective, _ in self.program.groups
            for number, kind in enumerate(objective.views)
        }
        views["first"] = first = next(iter(views.values()))
        if not plan.mixup:
            return _Trial(seed, numbers, views, first, None)
        rows = self.rows(numbers)
        partners = rows.partners(self.key(seed, Stream.PARTNERS) if plan.any_partner else None)
        key, theirs = self.key(seed, Stream.MIXUP), rows.whole(first)[partners]
        mixed, share = augment.mixup(key, first, theirs, alpha=plan.mixup)
        return _Trial(seed, numbers, views, mixed, (share, partners))

    def forward(self, trial: _Trial, statistics: Any, params: Any, inputs: jax.Array) -> Any:
        training = Training(trial.rows, self.key(trial.seed, Stream.DROPOUT), self.program.axis)
        return self.program.network.apply(params, statistics, inputs, training)

    def step(self, objective: Objective, trial: _Trial, run: Any) -> Step:
        params, outputs, statistics, candidates, state = run
        settings = self.settings
        return Step(
            params=params,
            outputs=outputs,
            views=tuple(trial.views[f"{i} {kind}"] for i, kind in enumerate(objective.views)),
            candidates=candidates,
            state=state,
            forward=lambda *arguments: self.forward(trial, statistics, *arguments)[0],
            rows=self.rows(trial.rows),
            key=self.key(trial.seed, Stream.OBJECTIVE),
            epoch=settings.epoch,
            progress=(settings.epoch + self.batch.step / settings.steps) / settings.epochs,
            steps=settings.epochs * settings.steps,
        )

    def loss(self, objective: Objective, trial: _Trial, run: Any) -> tuple[jax.Array, Any]:
        """The sum over this device's rows, and the objective's notes."""
        step = self.step(objective, trial, run)
        losses, notes = _example_losses(objective, step)
        if trial.mixing is not None:
            share, partners = trial.mixing
            own = step.rows.whole((step.candidates, step.state.examples))
            candidates, examples = jax.tree.map(lambda leaf: leaf[partners], own)
            other = step._replace(
                candidates=candidates, state=step.state._replace(examples=examples)
            )
            losses = share * losses + (1 - share) * _example_losses(objective, other)[0]
        return jnp.where(step.rows.real, losses, 0).sum(), notes

    def renew(self, objective: Objective, trial: _Trial, old: Any, new: Any, notes: Any) -> Any:
        assert objective.after_step is not None
        step = self.step(objective, trial, old)
        state = objective.after_step(step, notes, self.step(objective, trial, new))
        if (shapes := jax.tree.map(jnp.shape, state)) != jax.tree.map(jnp.shape, step.state):
            raise InputError(
                "A method's after_step must return the batch's new state.examples, in the shape "
                f"{jax.tree.map(jnp.shape, step.state)}, but gave {shapes}."
            )
        return optax.tree.cast_like(state, step.state)


def _example_losses(objective: Objective, step: Step) -> tuple[jax.Array, Any]:
    losses, notes = objective.loss(step)
    # A sum or a mean would broadcast, and train on with the wrong step size.
    if jnp.shape(losses) != step.rows.real.shape:
        raise InputError(
            f"A method's loss must return one value per example, in the shape "
            f"{step.rows.real.shape}, but gave {jnp.shape(losses)}. Reduce over the classes, and "
            "not over the batch."
        )
    return jnp.where(step.candidates.any(-1), losses, 0), notes


def _descend(program: Program, rates: Any, gradient: Any, trained: Trained) -> Trained:
    def one(rates: Any, gradient: Any, trained: Trained) -> Trained:
        optimiser = optax.with_extra_args_support(program.optimiser(*rates))
        updates, moments = optimiser.update(gradient, trained.optimiser, trained.params)
        return Trained(optax.apply_updates(trained.params, updates), moments)

    # Not `over_runs`: around its reshapes XLA would copy every array, not update it in place.
    return jax.vmap(one)(rates, program.total(gradient), trained)


def train_step(
    program: Program, settings: Settings, state: TrainState, batch: Batch
) -> tuple[TrainState, tuple[MethodState, ...], jax.Array]:
    """One step of the optimiser.

    Returns:
      The new state; each group's new state for this batch; and each run's summed loss here.
    """
    context = _Context(program, settings, batch)
    trials = over_runs(context.trial, settings.seeds, batch.rows, batch.inputs)
    groups = list(zip((each for each, _ in program.groups), program.per_group(trials), strict=True))
    count = program.total((batch.rows >= 0).sum(-1))

    def forward(params: Any, inputs: jax.Array) -> tuple[Outputs, Any]:
        """For all runs at once, so that they share one product."""
        return over_runs(context.forward, trials, state.statistics, params, inputs)

    def runs(params: Params, outputs: Outputs) -> list[Any]:
        parts = program.per_group((params.network, outputs, state.statistics, batch.candidates))
        return [
            (Params(network, own), *rest, each)
            for (network, *rest), own, each in zip(parts, params.own, batch.states, strict=True)
        ]

    def loss(params: Params) -> tuple[jax.Array, Any]:
        outputs, statistics = forward(params.network, trials.mixed)
        found = [
            over_runs(functools.partial(context.loss, objective), trial, run)
            for (objective, trial), run in zip(groups, runs(params, outputs), strict=True)
        ]
        sums = jnp.concatenate([each for each, _ in found])
        # The runs do not interact, so the gradient of the sum is each run's own.
        return (sums / count).sum(), (outputs, statistics, sums, [each for _, each in found])

    old = Params(state.network.params, tuple(each.params for each in state.own))
    gradient, (outputs, statistics, sums, notes) = jax.grad(loss, has_aux=True)(old)
    rates, descend = settings[:2], functools.partial(_descend, program)
    network = descend(rates, gradient.network, state.network)
    own = tuple(map(descend, program.per_group(rates), gradient.own, state.own))
    new = Params(network.params, tuple(each.params for each in own))

    # The compiler drops a pass that no objective reads. Mixed logits belong to no one example.
    first = trials.views["first"]
    before = runs(old, forward(old.network, first)[0] if trials.mixing else outputs)
    after = runs(new, forward(new.network, first)[0])
    states = tuple(
        over_runs(functools.partial(context.renew, objective), trial, before[i], after[i], notes[i])
        if objective.after_step
        else batch.states[i]
        for i, (objective, trial) in enumerate(groups)
    )
    return TrainState(network, statistics, own), states, sums
