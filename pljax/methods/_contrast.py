"""Contrastive learning against a momentum copy and a queue, for PiCO and its descendants."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pljax._logspace import count, masked_logsumexp, masked_sum
from pljax.methods._objective import Params, Start, Step
from pljax.methods._parts import EMBEDDING, between, embed, followed, moved_prototypes, unit

TEMPERATURE = 0.07
_LONGEST_QUEUE, _QUEUE_SHARE = 8192, 8192 / 50_000


class Items(NamedTuple):
    """Embeddings with their predicted labels, which are -1 where there is none."""

    embeddings: jax.Array
    labels: jax.Array
    reliable: jax.Array


class Memory(NamedTuple):
    copy: Params
    queue: Items
    prototypes: jax.Array


class Pool(NamedTuple):
    """The batch's queries, its keys, and the queue. Masks are ``[rows, pool]``."""

    items: Items
    scores: jax.Array
    others: jax.Array  # all but padding and the anchor
    own_key: jax.Array
    queued: jax.Array

    def loss(self, positives: jax.Array, among: jax.Array) -> jax.Array:
        positives &= among
        pull = masked_sum(self.scores, positives) / count(positives)
        return jnp.where(positives.any(-1), masked_logsumexp(self.scores, among) - pull, 0)

    def by_label(self, labels: jax.Array) -> jax.Array:
        return self.loss(labels[:, None] == self.items.labels, self.others)

    def by_example(self) -> jax.Array:
        return self.loss(self.own_key, self.own_key | self.queued)


def new_memory(start: Start) -> Memory:
    rows, classes = start.candidates.shape
    size = max(min(_LONGEST_QUEUE, round(rows * _QUEUE_SHARE)), start.batch_size)
    keys = unit(jax.random.normal(start.key, (size, EMBEDDING)))
    queue = Items(keys, jnp.full(size, -1), jnp.zeros(size, bool))
    return Memory(start.params, queue, jnp.zeros((classes, EMBEDDING)))


def embeddings(step: Step, memory: Memory) -> tuple[jax.Array, jax.Array]:
    """The network's queries from the first view, and the copy's keys from the second."""
    features = step.forward(memory.copy.network, step.views[1]).features
    return embed(step.params.own, step.outputs.features), embed(memory.copy.own, features)


def pool_of(step: Step, queries: jax.Array, keys: Items, queue: Items) -> Pool:
    parts = *step.rows.whole((keys._replace(embeddings=queries), keys)), queue
    items = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *parts)
    real, index = step.rows.whole(step.rows.real), jnp.arange(len(items.labels))
    present = jnp.concatenate([real, real, jnp.ones(len(queue.labels), bool)])
    own = step.rows.places[:, None]
    scores = queries @ items.embeddings.T / TEMPERATURE
    return Pool(
        items, scores, present & (index != own), index == own + len(real), index >= 2 * len(real)
    )


def toward(step: Step, weights: jax.Array, labels: jax.Array) -> jax.Array:
    """The soft labels, moved a little toward these."""
    keep = between(step, 0.95, 0.8)
    return keep * weights + (1 - keep) * jax.nn.one_hot(labels, weights.shape[-1])


def renewed(step: Step, memory: Memory, student: Any, queries: jax.Array, keys: Items) -> Memory:
    """The copy follows, the keys enter the queue, and reliable rows move their prototypes."""
    real, index = step.rows.whole(step.rows.real), jnp.arange(len(memory.queue.labels))
    index = jnp.where(index < real.sum(), index, index - real.sum() + len(real))
    queue = jax.tree.map(
        lambda *parts: jnp.concatenate(parts)[index], step.rows.whole(keys), memory.queue
    )
    labels = jnp.where(keys.reliable, keys.labels, -1)
    prototypes = moved_prototypes(step, memory.prototypes, queries, labels, 0.99)
    return Memory(followed(step, memory.copy, student, 0.999), queue, prototypes)
