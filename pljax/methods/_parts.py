"""What the methods on several views share: heads, prototypes, teachers, ramps and mixing."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from pljax.methods._objective import Start, Step

EMBEDDING = 128
_SHORTEST_MEMORY = 50  # a teacher forgets at least this many times in a run


def unit(vectors: jax.Array) -> jax.Array:
    return vectors * jax.lax.rsqrt(jnp.square(vectors).sum(-1, keepdims=True) + 1e-12)


def new_head(start: Start) -> list[dict[str, jax.Array]]:
    """Two dense layers, from PyTorch's default weights."""
    keys, limit = jax.random.split(start.key), start.width**-0.5
    layers = (
        jax.random.uniform(key, (start.width + 1, size), minval=-limit, maxval=limit)
        for key, size in zip(keys, (start.width, EMBEDDING), strict=True)
    )
    return [{"kernel": layer[1:], "bias": layer[0]} for layer in layers]


def embed(head: list[dict[str, jax.Array]], features: jax.Array) -> jax.Array:
    hidden = jax.nn.relu(features @ head[0]["kernel"] + head[0]["bias"])
    return unit(hidden @ head[1]["kernel"] + head[1]["bias"])


def logits_by_view(step: Step) -> list[jax.Array]:
    others = (step.forward(step.params.network, view).logits for view in step.views[1:])
    return [step.outputs.logits, *others]


def best(scores: jax.Array, allowed: jax.Array) -> jax.Array:
    """The best allowed class, or -1 if there is none."""
    return jnp.where(allowed.any(-1), jnp.where(allowed, scores, -jnp.inf).argmax(-1), -1)


def moved_prototypes(
    step: Step, prototypes: jax.Array, embeddings: jax.Array, labels: jax.Array, keep: Any
) -> jax.Array:
    """``μ ← γ μ + (1 - γ) z`` row by row through the whole batch, in closed form."""
    embeddings, members = step.rows.whole((embeddings, jax.nn.one_hot(labels, len(prototypes))))
    counts = members.sum(0)
    weights = members * (1 - keep) * keep ** (counts - members.cumsum(0))
    return unit(keep ** counts[:, None] * prototypes + weights.T @ embeddings)


def followed(step: Step, teacher: Any, student: Any, momentum: float) -> Any:
    """A running mean of the student. In a short run its memory is shorter too."""
    rate = jnp.clip(_SHORTEST_MEMORY / step.steps, 1 - momentum, 1)
    return optax.incremental_update(student, teacher, rate)


def ramp(step: Step, share: float) -> jax.Array:
    """From 0 to 1 over this share of the run."""
    return jnp.minimum(step.progress / share, 1)


def warming_up(step: Step, share: float) -> jax.Array:
    """In this share of the run, and at least in the first epoch."""
    return (step.epoch == 0) | (step.progress < share)


def between(step: Step, first: float, last: float) -> jax.Array:
    return first + (last - first) * step.progress


def mixed(step: Step, tree: Any, alpha: float, *, mostly_own: bool = True) -> Any:
    """Mixes every per-row array with the same random partners, and one weight from Beta(α, α)."""
    keys = jax.random.split(step.key)
    weight, partners = jax.random.beta(keys[0], alpha, alpha), step.rows.partners(keys[1])
    weight = jnp.maximum(weight, 1 - weight) if mostly_own else weight
    return jax.tree.map(lambda x: weight * x + (1 - weight) * step.rows.whole(x)[partners], tree)
